"""Traces with many spans, or with long histories."""

import pytest

from evalshelf.services.traces import large
from tests.support import chats, otlp
from tests.support.api import cases, ok
from tests.support.waiting import until

pytestmark = pytest.mark.both_databases
TRACE = f"/api/v1/traces/{otlp.trace_id(1)}"


def stored(tenant, table, column="count(*)", where="true"):
    ours = f"SELECT d.id FROM dataset d JOIN tenant t ON t.id = tenant_id WHERE t.name = '{tenant.name}'"
    return tenant.server.rows(f"SELECT {column} FROM {table} WHERE dataset_id IN ({ours}) AND {where}")


@pytest.mark.parametrize("shape", [chats.as_genai, chats.as_openinference])
def test_a_repeated_message_is_stored_once_and_read_back_whole(api, tenant, shape):
    messages = chats.said(12, words=400)
    spans = [chats.call(1, turn, messages, shape) for turn in range(12)]
    api.spans(*spans[:5])
    api.spans(*spans[3:], otlp.agent(1, None, None))
    api.spans(chats.call(2, 11, messages, shape))

    for _, text in messages:
        assert stored(tenant, "passage", where=f"text LIKE '%{text[:60]}%'") == [(1,)]
    assert stored(tenant, "span", where=f"CAST(attributes AS TEXT) LIKE '%{messages[0][1][:60]}%'") == [(0,)]
    found = api.trace(otlp.trace_id(1))
    assert (found["input"], found["answer"]) == (messages[0][1], messages[-1][1])
    for sent, span in zip(spans, found["spans"][1:], strict=True):
        assert otlp.attributes(span["attributes"]) == sent["attributes"]
    assert [(one["role"], one["text"]) for one in found["spans"][-1]["messages"]] == messages


def test_so_is_one_in_log_records_and_a_tools_result(api, tenant):
    messages = chats.said(4)
    api.logs(*(chats.record(1, turn, messages) for turn in range(4)))
    api.spans(*(chats.call(1, turn, messages, lambda *_: {}) for turn in range(4)), otlp.agent(1, None, None))
    assert stored(tenant, "passage", where=f"text LIKE '%{messages[0][1][:60]}%'") == [(1,)]
    assert [one["text"] for one in api.trace(otlp.trace_id(1))["spans"][-1]["messages"]] == [
        t for _, t in messages
    ]

    results = [text for _, text in chats.said(5, words=60, seed=2)]
    api.spans(chats.tool_loop(2, results))
    assert stored(tenant, "span", where="packed_calls IS NOT NULL") == [(1,)]
    api.spans(otlp.span(2, 1))
    assert [call["result"] for call in api.trace(otlp.trace_id(2))["tool_calls"]] == results


def test_the_outline_and_each_span_are_parts_of_the_whole(api, client):
    api.spans(otlp.agent(1), otlp.tool(1, 2, "look", arguments={"id": 1}), chats.call(1, 1, chats.said(2)))
    whole, outline = api.trace(otlp.trace_id(1)), ok(api.get(f"{TRACE}/outline"))
    assert whole["spans"] == [ok(api.get(f"{TRACE}/spans/{span['span_id']}")) for span in outline["spans"]]
    details = {"attributes", "resource", "events", "messages"}
    assert outline == whole | {
        "spans": [{k: span[k] for k in span.keys() - details} for span in whole["spans"]]
    }
    assert client.get_span(otlp.trace_id(1), f"{2:016x}").role == "tool"
    assert client.get_trace_outline(otlp.trace_id(1)).tools == ["look"]
    for lacking in (f"{TRACE}/spans/{9:016x}", f"/api/v1/traces/{otlp.trace_id(2)}/spans/{1:016x}"):
        ok(api.get(lacking), 404)


def send_large(api, trace=1):
    api.spans(otlp.agent(trace), *(otlp.tool(trace, n, "look") for n in range(2, large.SPANS + 2)))


def late(trace=1, number=900):
    usage = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 7, "gen_ai.usage.output_tokens": 3}
    return otlp.span(trace, number, usage, parent=1)


def is_behind(tenant):
    return stored(tenant, "trace", where="behind_since IS NOT NULL") == [(1,)]


def test_a_late_span_counts_for_whoever_reads_its_trace(api, tenant):
    send_large(api)
    readers = [
        lambda: ok(api.get("/api/v1/traces"))["results"][0],
        lambda: ok(api.get(TRACE)),
        lambda: ok(api.get(f"{TRACE}/outline")),
    ]
    for n, read in enumerate(readers, 1):
        api.spans(late(number=900 + n))
        assert is_behind(tenant)
        assert (read()["span_count"], read()["input_tokens"]) == (large.SPANS + 1 + n, 7 * n)
        assert not is_behind(tenant)


def test_it_counts_for_a_run_whenever_that_names_the_trace(api, tenant):
    api.create(cases("a"))
    send_large(api)
    api.spans(late())
    api.record("r", [{"case_id": "a", "name": "ok", "score": 1, "trace_id": otlp.trace_id(1)}])
    until(lambda: api.run("r")["input_tokens"] == 7)
    api.spans(late(number=901))
    assert not is_behind(tenant) and api.run("r")["input_tokens"] == 14


def test_it_counts_in_the_agents_totals(live, api, tenant):
    send_large(api)
    api.spans(late())
    live.settle()
    assert not is_behind(tenant)
    assert "7,3" in stored(tenant, "trace_day", "spent")[0][0]
