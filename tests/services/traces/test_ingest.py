import gzip
import itertools
import json

import pytest
from google.rpc.status_pb2 import Status

from tests.support.api import ok
from tests.support.data import PUBLIC, needs_public_data
from tests.support.otlp import agent, span, trace_id

JSON, PROTOBUF = {"Content-Type": "application/json"}, {"Content-Type": "application/x-protobuf"}
GZIP = {"Content-Encoding": "gzip"}


def request(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


@pytest.mark.both_databases
def test_integers_read_the_same_as_text_or_as_numbers(api):
    api.spans(span(1, attributes=[{"key": k, "value": {"intValue": v}} for k, v in (("a", "31"), ("b", 31))]))
    assert api.trace(trace_id(1))["spans"][0]["attributes"] == {"a": 31, "b": 31}


def test_an_upper_case_id_is_stored_in_lower_case_and_json_is_answered_in_json(api):
    headers = {"Content-Type": "application/json; charset=utf-8"}
    response = api.post("/v1/traces", content=request(span(1, traceId="AB" * 16)), headers=headers)
    assert ok(response) == {} and response.headers["Content-Type"].startswith("application/json")
    assert api.trace("ab" * 16)["trace_id"] == "ab" * 16


def test_only_the_bad_span_of_a_request_is_rejected(api):
    answer = api.spans(span(1), span(1, 2, attributes=[{"key": "empty"}]), span(1, 3, traceId=""))
    assert int(answer["partialSuccess"]["rejectedSpans"]) == 1
    assert "trace id" in answer["partialSuccess"]["errorMessage"]
    assert api.trace(trace_id(1))["span_count"] == 2


@pytest.mark.both_databases
def test_tokens_count_once_in_any_order_and_after_resends(api):
    def usage(count):
        return {"gen_ai.usage.input_tokens": count}

    for trace, order in enumerate(itertools.permutations(range(3)), 1):
        chats = [span(trace, n, {"gen_ai.operation.name": "chat"} | usage(n * 10), 1) for n in (2, 3)]
        for index in (*order, order[0]):
            api.spans([agent(trace, values=usage(50)), *chats][index])
        stored = api.trace(trace_id(trace))
        assert (stored["input_tokens"], stored["span_count"]) == (50, 3)


@pytest.mark.both_databases
def test_text_that_cannot_be_stored_is_replaced_and_the_span_is_kept(api):
    ok(api.post("/v1/traces", content=request(agent(1, "a\0b \ud83d", values={"x": "\0"})), headers=JSON))
    assert api.trace(trace_id(1))["input"] == "a\ufffdb \ufffd"


def test_gzip_and_chunked_bodies(api):
    ok(api.post("/v1/traces", content=gzip.compress(request(span(1))), headers=JSON | GZIP))
    body = request(span(2))
    ok(api.post("/v1/traces", content=iter([body[:20], body[20:]]), headers=JSON))
    assert ok(api.get("/api/v1/traces"))["count"] == 2


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs"])
def test_bad_bodies_get_an_rpc_status(api, path):
    assert ok(api.post(path, content=b"[1]", headers=JSON), 400)["message"]
    assert "gzip" in ok(api.post(path, content=b"not gzip", headers=JSON | GZIP), 400)["message"]
    zeros = gzip.compress(bytes(100 * 2**20), 1)
    assert "64 MiB" in ok(api.post(path, content=zeros, headers=JSON | GZIP), 413)["message"]
    assert api.post(path, content=b"x", headers={"Content-Type": "text/plain"}).status_code == 415
    response = api.post(path, content=b"\xff\xff\xff", headers=PROTOBUF)
    assert response.status_code == 400 and Status.FromString(response.content).message


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs", "/v1/traces/"])
def test_an_empty_request_succeeds_without_a_redirect(api, path):
    response = api.post(path, content=b"", headers=PROTOBUF)
    assert (response.status_code, response.headers["Content-Type"]) == (200, "application/x-protobuf")


def test_acknowledged_spans_survive_a_kill(own_server):
    with own_server as server, server.api() as api:
        for trace in range(1, 21):
            api.spans(*(span(trace, number) for number in range(1, 6)))
        server.process.kill()
    with own_server as server, server.api() as api:
        assert [trace["span_count"] for trace in ok(api.get("/api/v1/traces"))["results"]] == [5] * 20


@needs_public_data
def test_the_protocols_own_example_requests(api):
    for name, path in (("trace", "traces"), ("logs", "logs"), ("events", "logs")):
        content = (PUBLIC / "otlp" / f"{name}.json").read_bytes()
        assert ok(api.post(f"/v1/{path}", content=content, headers=JSON)) == {}
    [stored] = api.trace("5b8efff798038103d269b633813fc60c")["spans"]
    assert (stored["span_id"], stored["resource"]) == ("eee19b7ec3c1b174", {"service.name": "my.service"})
