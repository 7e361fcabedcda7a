"""The receiver's answers, in the encoding of the request."""

from collections import Counter
from typing import Literal

from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

Encoding = Literal["application/x-protobuf", "application/json"]

_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    404: code_pb2.NOT_FOUND,
    413: code_pb2.RESOURCE_EXHAUSTED,
    500: code_pb2.INTERNAL,
    503: code_pb2.UNAVAILABLE,
}


def for_spans(rejected: list[str], notes: list[str], encoding: Encoding) -> bytes:
    """`notes` are about scores on spans that were themselves stored."""
    reply = ExportTraceServiceResponse()
    if rejected or notes:
        reply.partial_success.rejected_spans = len(rejected)
        reply.partial_success.error_message = _reasons(rejected + notes)
    return _encode(reply, encoding)


def for_logs(rejected: list[str], encoding: Encoding) -> bytes:
    reply = ExportLogsServiceResponse()
    if rejected:
        reply.partial_success.rejected_log_records = len(rejected)
        reply.partial_success.error_message = _reasons(rejected)
    return _encode(reply, encoding)


def for_metrics(points: int, encoding: Encoding) -> bytes:
    # Imported here, since most servers never get any.
    from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse

    reply = ExportMetricsServiceResponse()
    reply.partial_success.rejected_data_points = points
    reply.partial_success.error_message = "Metrics are not kept. Set OTEL_METRICS_EXPORTER=none to send none."
    return _encode(reply, encoding)


def code_of(http_status: int) -> int:
    """gRPC's."""
    return int(_CODES.get(http_status, code_pb2.INVALID_ARGUMENT))


def for_error(http_status: int, message: str, encoding: Encoding) -> bytes:
    return _encode(status_pb2.Status(code=code_of(http_status), message=message), encoding)


def _reasons(reasons: list[str]) -> str:
    return "; ".join(f"{count} × {reason}" for reason, count in Counter(reasons).most_common(5))


def _encode(message: Message, encoding: Encoding) -> bytes:
    if encoding == "application/json":
        return json_format.MessageToJson(message, indent=None).encode()
    return message.SerializeToString()
