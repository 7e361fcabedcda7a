"""OTLP as the SDK's exporters send it: over gRPC, in large batches, and with metrics."""

import gzip
import logging
import re
from contextlib import closing

import grpc
import pytest
from opentelemetry.exporter.otlp.proto.grpc import log_exporter, metric_exporter, trace_exporter
from opentelemetry.exporter.otlp.proto.http import metric_exporter as http_metrics
from opentelemetry.exporter.otlp.proto.http import trace_exporter as http_traces
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader, MetricExportResult
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support import chats, otlp
from tests.support.api import ok
from tests.support.command import as_process
from tests.support.memory import peak_mib
from tests.support.server import Server
from tests.support.tenant import Tenant

MIB = 2**20
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
NO_PROXY = [("grpc.enable_http_proxy", 0)]


def spans(count=1, question="Hello", inside=lambda: None):
    provider, kept = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(kept))
    said = {"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": otlp.messages("user", question)}
    for _ in range(count):
        with provider.get_tracer("bot").start_as_current_span("agent", attributes=said):
            inside()
    return kept.get_finished_spans()


def three_points():
    meter = MeterProvider([reader := InMemoryMetricReader()]).get_meter("bot")
    for model in ("a", "b"):
        meter.create_counter("calls").add(1, {"model": model})
    meter.create_histogram("tokens").record(7)
    return reader.get_metrics_data()


def grpc_address(server):
    return re.search(r"gRPC goes to (\S+)", server.printed)[1]


def test_the_real_exporters_over_grpc_are_durable_once_answered(tmp_path):
    with Server(tmp_path, "--grpc-port", "0") as server:
        tenant = Tenant(server)
        headers = {"authorization": f"Bearer {(key := tenant.key())}", "x-dataset-id": tenant.dataset("prod")}
        to = {
            "endpoint": grpc_address(server),
            "insecure": True,
            "headers": headers,
            "channel_options": tuple(NO_PROXY),
        }
        logs = LoggerProvider()
        logs.add_log_record_processor(SimpleLogRecordProcessor(log_exporter.OTLPLogExporter(**to)))
        score = {"gen_ai.evaluation.name": "ok", "gen_ai.evaluation.score.value": 1.0}
        [span] = spans(
            inside=lambda: logs.get_logger("judge").emit(
                event_name="gen_ai.evaluation.result", attributes=score
            )
        )
        zipped = trace_exporter.OTLPSpanExporter(**to, compression=grpc.Compression.Gzip)
        assert metric_exporter.OTLPMetricExporter(**to).export(three_points()) == MetricExportResult.SUCCESS
        # Past gRPC's own default of 4 MiB.
        assert zipped.export([span, *spans(1, "x" * 5 * MIB)]) == SpanExportResult.SUCCESS
        server.process.kill()
        logs.shutdown()
    with Server(tmp_path) as server, server.api(key) as api:
        api.headers["X-Dataset-ID"] = "prod"
        stored = api.trace(f"{span.context.trace_id:032x}")
        assert (stored["input"], [one["name"] for one in stored["scores"]]) == ("Hello", ["ok"])


def test_grpc_and_http_share_their_keys_and_the_limit_that_is_set(tmp_path):
    with (
        Server(tmp_path, "--grpc-port", "0", otlp_body_limit="1MiB") as server,
        closing(Tenant(server)) as tenant,
    ):
        address, key = grpc_address(server), tenant.key()
        with grpc.insecure_channel(address, NO_PROXY) as channel:

            def code(body, key=key, compression=None, **more):
                metadata = [("authorization", f"Bearer {key}")] * bool(key) + [
                    (f"x-{n}-id", v) for n, v in more.items()
                ]
                try:
                    return channel.unary_unary(EXPORT)(
                        body, metadata=metadata, compression=compression, timeout=30
                    )
                except grpc.RpcError as error:
                    return error.code().name

            peak_mib(server.process, reset=True)
            before = peak_mib(server.process)
            assert [code(b""), code(b"", None), code(b"", "es_wrong")] == [b"", *["UNAUTHENTICATED"] * 2]
            assert code(b"", tenant.key("logs:write")) == code(b"", tenant="default") == "PERMISSION_DENIED"
            assert (code(b"", dataset="nope"), code(b"\xff\xff")) == ("NOT_FOUND", "INVALID_ARGUMENT")
            for compression in (None, grpc.Compression.Gzip):
                assert code(bytes(100 * MIB), compression=compression) == "RESOURCE_EXHAUSTED"
            assert peak_mib(server.process) < before + 50
        for body, headers in (
            (bytes(2 * MIB), {}),
            (gzip.compress(bytes(2 * MIB)), {"Content-Encoding": "gzip"}),
        ):
            sent = tenant.api().post(
                "/v1/traces", content=body, headers=headers | {"Content-Type": "application/json"}
            )
            assert "limit of 1 MiB" in ok(sent, 413)["message"]
        taken = as_process("serve", "--port", "0", "--grpc-port", address.rpartition(":")[2], env=server.env)
        assert taken.returncode == 3 and "Try another --grpc-port" in taken.stderr
    assert server.troubles() == []


def test_a_default_batch_of_long_prompts_is_taken_whole_in_bounded_memory(tmp_path):
    with Server(tmp_path) as server, server.api() as api:
        exporter = http_traces.OTLPSpanExporter(
            f"{server.url}/v1/traces", headers={"Authorization": f"Bearer {api.key}"}, timeout=60
        )
        assert exporter.export(spans(512, "word " * 25_000)) == SpanExportResult.SUCCESS
        assert ok(api.get("/api/v1/traces?limit=1"))["count"] == 512 and peak_mib(server.process) < 700


def test_metrics_are_answered_as_not_kept(api, tenant, caplog):
    url, headers = (
        f"{tenant.server.url}/v1/metrics",
        {"Authorization": f"Bearer {tenant.key('traces:write')}"},
    )
    with caplog.at_level(logging.ERROR):
        assert (
            http_metrics.OTLPMetricExporter(url, headers=headers).export(three_points())
            == MetricExportResult.SUCCESS
        )
    assert caplog.text == ""
    protobuf = {"Content-Type": "application/x-protobuf"}
    body = http_metrics.encode_metrics(three_points()).SerializeToString()
    said = ExportMetricsServiceResponse.FromString(api.post(url, content=body, headers=protobuf).content)
    assert said.partial_success.rejected_data_points == 3 and "not kept" in said.partial_success.error_message
    as_json = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"gauge": {"dataPoints": [{}, {}]}}]}]}]}
    assert ok(api.post(url, json=as_json))["partialSuccess"]["rejectedDataPoints"] == "2"
    assert (
        api.post(url, content=body[:-3], headers=protobuf).status_code
        == api.post(url, json=[1]).status_code
        == 400
    )


@pytest.mark.parametrize("shape", [chats.as_openinference, chats.as_openllmetry])
@pytest.mark.parametrize("limit", [128, 10_000])
def test_a_chat_that_the_sdk_cut_short_never_gives_an_earlier_turns_input(api, tenant, shape, limit):
    provider, kept = TracerProvider(span_limits=SpanLimits(max_span_attributes=limit)), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(kept))
    *asked, answer = chats.said(50, words=1)
    provider.get_tracer("bot").start_span("chat", attributes=shape(asked, answer)).end()
    headers = {"Authorization": f"Bearer {api.key}"}
    http_traces.OTLPSpanExporter(f"{tenant.server.url}/v1/traces", headers=headers).export(
        kept.get_finished_spans()
    )
    [trace] = ok(api.get("/api/v1/traces"))["results"]
    assert (trace["input"] or None) == (asked[-1][1] if limit > 128 else None)
