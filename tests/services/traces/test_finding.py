from datetime import UTC, datetime, timedelta

import pytest

from evalshelf.contracts.traces import TraceQuery
from evalshelf.services.traces import traces
from evalshelf.store import trace_lists
from tests.support import otlp
from tests.support.api import SETS, ok, refused
from tests.support.otlp import NOW, SECOND, agent, score, span, tool, trace_id

DAY = 86_400


def model(trace, name, tokens=0, asked=None):
    said = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": name,
        "gen_ai.usage.input_tokens": tokens,
    }
    return span(trace, 9, said | {"gen_ai.input.messages": asked}, parent=1)


@pytest.fixture
def three(api):
    failed = {"status": {"code": 2, "message": "Declined"}}
    api.spans(agent(1, "one", values={"session.id": "s"}, kind=2), model(1, "small", 5), tool(1, 2, "look"))
    api.spans(agent(2, "two", age=100, status={"code": 1}, endTimeUnixNano=str(NOW - 97 * SECOND)))
    api.spans(
        model(2, "small-2", 90) | {"startTimeUnixNano": str(NOW - 99 * SECOND)},
        tool(2, 2, "look_up", **failed),
    )
    api.spans(agent(3, "three", None, age=9 * DAY, **failed))
    api.record("r", [{"case_id": "a", "output": "Hi", "trace_id": trace_id(3)}])


@pytest.mark.both_databases
def test_the_list_filters_and_sorts(api, client, three):
    def found(**query):
        return " ".join(one["input"] for one in ok(api.get("/api/v1/traces", params=query))["results"])

    then = datetime.fromtimestamp(NOW / SECOND - 9 * DAY, UTC)
    assert (found(), found(origin="production"), found(origin="replay")) == (
        "one two three",
        "one two",
        "three",
    )
    assert (found(**{"from": "now-1d"}), found(to="now-1d")) == ("one two", "three")
    assert found(**dict.fromkeys(["from", "to"], f"{then:%Y-%m-%d}")) == "three"
    assert (found(session_id="s"), found(model="small"), found(tool="look")) == ("one",) * 3
    assert (found(failed_tool="look_up"), found(failed_tool="look"), found(tool="LOOK")) == ("two", "", "")
    assert found(min_duration_ms=2500) == "two"
    assert (found(sort="tokens"), found(sort="duration")[:3]) == ("two one three", "two")
    assert [one.origin for one in client.iter_traces(end=then + timedelta(1))] == ["replay"]
    for bad in ({"from": "yesterday"}, {"from": "now", "to": "now-1d"}, {"sort": "cost"}, {"origin": "ci"}):
        assert refused(api.get("/api/v1/traces", params=bad), 422)["details"][0]["field"] in bad


def test_the_page_shows_production_and_leads_to_a_hidden_replay(api, three):
    assert trace_id(3) not in api.get("/traces").text and trace_id(3) in api.get("/traces?origin=replay").text
    assert "Show 1 replay" in api.get(f"/traces?q={trace_id(3)}").text


@pytest.mark.parametrize(
    ("field", "op", "value", "inputs"),
    [
        *(("status.code", "eq", spelt, "three") for spelt in ("error", "Error", "STATUS_CODE_ERROR", 2)),
        ("status.code", "in", ["Ok", "Unset"], "one two"),
        ("status.code", "gte", 2, "three"),
        ("status.code", "gt", "unset", "two three"),
        ("status.code", "gt", "broken", ""),
        ("status.code", "ne", "OK", "one three"),
        ("status.message", "contains", "Decl", "three"),
        *(("duration", "gt", length, "two") for length in ("2s", "2 Seconds", "2500ms", 2 * SECOND)),
        ("duration", "between", ["500ms", "1.5s"], "one three"),
        ("duration_ms", "gte", 2500, "two"),
        ("span.name", "eq", "span 1", "one two three"),
        ("span.kind", "eq", "Server", "one"),
        ("trace_id", "eq", trace_id(2), "two"),
        ("resource.duration", "exists", True, ""),
    ],
)
def test_from_traces_filters_know_a_spans_own_fields(api, three, field, op, value, inputs):
    api.create()
    report = ok(api.from_traces(dry_run=True, filters=[{"field": field, "op": op, "value": value}]))
    assert [case["input"] for case in report["preview"]] == inputs.split()


@pytest.mark.both_databases
def test_what_the_sample_and_the_window_leave_out_is_said(api, three):
    api.create()
    report = ok(api.from_traces(range={"from": "now-7d"}, sample=1))
    assert report["warnings"] == [
        "The sample of 1 leaves out 1 more matching trace.",
        "The time window leaves out 1 more matching trace.",
    ]
    assert ok(api.from_traces(range={"from": "now-7d"}, skip_replays=True))["warnings"] == []


@pytest.mark.both_databases
def test_a_plain_model_client_gives_a_case_and_a_trace_without_a_model_call_none(api, tenant):
    api.create(agent="shop")
    asked = model(1, "small", asked="Where?")
    api.spans(
        span(1, values={"http.route": "/chat"}), asked, span(2), tool(2, 2, "look"), service_name="shop"
    )
    ok(api.from_traces(filters=[{"field": "http.route", "op": "eq", "value": "/chat"}]))
    assert ok(api.from_traces())["matches"] == 1 and [c["input"] for c in api.pull()["cases"]] == ["Where?"]
    answer = tenant.session("admin").post(
        "/evals/add-to-set", data={"trace_id": trace_id(2), "name": "new", "agent": "shop"}
    )
    assert answer.status_code == 422 and len(ok(api.get(SETS))["items"]) == 1


@pytest.mark.both_databases
@pytest.mark.parametrize("order", [1, -1], ids=["span first", "score first"])
def test_a_score_that_names_a_response_lands_on_its_trace(api, order):
    api.create([{"id": "a", "input": "Q"}])
    placed = {"evalshelf.eval.run_id": "r", "evalshelf.eval.case_id": "a", "evalshelf.eval.set": "core"}
    records = [
        score(1, 0.0, values={"gen_ai.response.id": f"resp-{n}"} | (placed if n == 3 else {}))
        | {"traceId": "", "spanId": ""}
        for n in (1, 2, 3)
    ]
    spans = [
        one
        for n in (1, 2, 3)
        for one in (
            agent(n),
            span(n, 9, {"gen_ai.operation.name": "chat", "gen_ai.response.id": f"resp-{n}"}, 1),
        )
    ]
    for send in [lambda: api.spans(*spans), lambda: api.logs(*records)][::order] * 2:
        send()
    for n in (1, 2):
        [given] = api.trace(trace_id(n))["scores"]
        assert (given["span_id"], given["agent"]) == (f"{9:016x}", "support-triage")
    [trial] = api.trials("r")
    assert (trial["trace_id"], trial["output"], len(trial["scores"])) == (trace_id(3), "Hi", 1)
    assert ok(api.from_traces(failing_evaluator="correct"))["added"] == 3


def test_a_filter_finds_an_id_in_capitals(api):
    api.create()
    api.spans(agent(0xAB, "one"), agent(0xCD, "two"))
    report = ok(api.from_traces(filters=[{"field": "trace_id", "op": "eq", "value": trace_id(0xAB).upper()}]))
    assert report["added_ids"] == ["trace-00000000000000ab"]


@pytest.mark.both_databases
def test_a_trace_is_a_replay_for_as_long_as_a_trial_names_it(api):
    def replays():
        return [
            one["trace_id"] for one in ok(api.get("/api/v1/traces", params={"origin": "replay"}))["results"]
        ]

    def name(trace):
        api.record("r", [{"case_id": "a", "name": "ok", "score": 1, "trace_id": otlp.trace_id(trace)}])

    name(1)
    api.spans(otlp.agent(1), otlp.agent(2))
    assert replays() == [otlp.trace_id(1)]
    name(2)
    assert replays() == [otlp.trace_id(2)]
    ok(api.delete("/api/v1/evals/runs/r"), 204)
    assert replays() == []


@pytest.mark.both_databases
def test_many_matches_are_listed_as_few_are(api, tenant, monkeypatch):
    api.spans(*(otlp.agent(n, f"Order {n % 2}", age=n) for n in range(1, 9)))
    api.logs(*(otlp.score(n, float(n > 5)) for n in range(1, 9)))

    def listed(**query):
        found = tenant.as_admin(traces.page, TraceQuery(**query, limit=2))
        return found.count, [int(one.trace_id[:16], 16) for one in found.results]

    for few in (3_000, 1):
        monkeypatch.setattr(trace_lists, "_FEW", few)
        assert listed(q="order 1") == (4, [1, 3])
        assert listed(failing_evaluator="correct", page=2) == (5, [3, 4])
        assert listed(failing_evaluator="correct", q="order 0", sort="tokens") == (2, [2, 4])
