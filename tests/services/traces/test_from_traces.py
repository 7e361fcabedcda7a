import pytest

from tests.support.api import SETS, ok, refused
from tests.support.otlp import agent, score, span, tool, trace_id

DAY = 86_400


@pytest.fixture(autouse=True)
def core(api):
    api.create()


def inputs(api, **fields):
    return [case["input"] for case in ok(api.from_traces(dry_run=True, **fields))["preview"]]


def test_a_trace_becomes_a_case_once(api):
    api.spans(agent(1, " Refund me ", "Done"), tool(1, 3, "refund"), tool(1, 2, "find"))
    options = {"expected_tools": True, "reference_from_answer": True, "tags": ["live"]}
    first = ok(api.from_traces(**options))
    assert (first["matches"], first["already_present"], first["added"]) == (1, 0, 1)
    assert api.pull()["cases"] == [
        {
            "id": f"trace-{trace_id(1)[:16]}",
            "input": "Refund me",
            "expected_tools": ["find", "refund"],
            "reference": "Done",
            "tags": ["live"],
            "source": {"kind": "trace", "trace_id": trace_id(1)},
        }
    ]
    again = ok(api.from_traces())
    assert (again["already_present"], again["added"], api.pull()["revision"]) == (1, 0, 2)


def test_tools_and_reference_are_off_by_default(api):
    api.spans(agent(1), tool(1, 2, "find"))
    ok(api.from_traces())
    [case] = api.pull()["cases"]
    assert case["expected_tools"] == [] and "reference" not in case


@pytest.mark.both_databases
def test_the_sample_is_the_newest_not_yet_held_with_ties_by_trace_id(api):
    api.spans(
        agent(4, "tie 4", age=20), agent(1, "old", age=30), agent(3, "tie 3", age=20), agent(2, "new", age=5)
    )
    assert inputs(api) == ["new", "tie 3", "tie 4", "old"]
    ok(api.from_traces(sample=2))
    assert inputs(api, sample=1) == ["tie 4"]


@pytest.mark.both_databases
def test_the_window_agent_and_operation_choose_the_spans(api):
    api.spans(agent(1, "recent"), agent(2, "old", age=9 * DAY), agent(3, "other", name="billing"))
    api.spans(agent(4, "by service", name=None), service_name="billing")
    api.spans(agent(5, "planned", values={"gen_ai.operation.name": "plan"}))
    assert inputs(api, range={"from": "now-7d", "to": "now"}) == ["recent"]
    assert inputs(api, range={"from": "2001-01-01T00:00:00Z", "to": "now-8d"}) == ["old"]
    assert inputs(api, agent="billing") == ["other", "by service"]
    assert inputs(api, operation="plan") == ["planned"]


@pytest.mark.both_databases
def test_only_real_failures_of_the_evaluator_count(api):
    api.spans(*(agent(n, f"trace {n}") for n in range(1, 8)))
    api.logs(
        score(1, 0.2),
        score(2, 0.9, "FAIL"),
        score(3, 0.1, "pass"),
        score(4, 0.0, values={"error.type": "timeout"}),
        score(5, 0.5),
        score(6, 0.0, name="other"),
        score(7, 0.0, age=9 * DAY),
    )
    assert inputs(api, failing_evaluator="correct", range={"from": "now-7d"}) == ["trace 1", "trace 2"]


def test_a_failing_evaluator_needs_the_logs_scope(tenant):
    writer = tenant.api("evals:write", "traces:read")
    ok(writer.from_traces())
    assert "logs:read" in refused(writer.from_traces(failing_evaluator="correct"), 403)["error"]


@pytest.mark.both_databases
def test_filters_see_span_and_resource_attributes(api):
    api.spans(agent(1, "big", values={"size": 9}), agent(2, "small", values={"size": 1}), env="prod")
    api.spans(agent(3, "test", values={"size": 9}), env="test")
    filters = [{"field": "env", "op": "eq", "value": "prod"}, {"field": "span.size", "op": "gt", "value": 5}]
    assert inputs(api, filters=filters) == ["big"]


@pytest.mark.both_databases
def test_named_traces_need_no_range(api):
    api.spans(agent(1, "one"), agent(2, "two"), agent(3, "three", name="billing"))
    body = {"trace_ids": [trace_id(2), trace_id(3), trace_id(9)]}
    answer = ok(api.post(f"{SETS}/core/cases/from-traces", json=body))
    assert [case["input"] for case in api.pull()["cases"]] == ["two", "three"]
    assert trace_id(9) in answer["warnings"][0]


def test_duplicate_inputs_are_skipped_and_text_is_redacted(api):
    api.spans(agent(1, "I am a@example.com"), agent(2, "I am b@example.com"), agent(3, "Other"))
    assert inputs(api, redact=True, skip_duplicate_inputs=True) == ["I am [EMAIL]", "Other"]
    assert api.ids() == []


def test_text_that_is_not_messages_is_kept_and_none_gives_a_warning(api):
    api.spans(agent(1, values={"gen_ai.input.messages": "plain words"}), agent(2, None, None))
    answer = ok(api.from_traces(dry_run=True))
    assert [case["input"] for case in answer["preview"]] == ["plain words", ""]
    assert "content capture" in answer["warnings"][0]


@pytest.mark.both_databases
def test_an_agent_span_without_its_parent_is_listed_and_usable(api):
    api.spans(agent(1, "Orphan", parent=99), span(2))
    assert ok(api.get("/api/v1/traces?agent=support-triage"))["results"][0]["input"] == "Orphan"
    assert inputs(api) == ["Orphan"]


@pytest.mark.parametrize(
    "change",
    [
        {"colour": 1},
        {"sample": 0},
        {"sample": 1001},
        {"agent": ""},
        {"operation": ""},
        {"failing_evaluator": ""},
        {"range": None},
        {"range": {"from": "yesterday"}},
        {"range": {"from": "now", "to": "now-1d"}},
        {"filters": [{"field": "a", "op": "like", "value": 1}]},
        {"filters": [{"field": "a", "op": "regex", "value": "("}]},
        {"filters": [{"field": "a", "op": "exists"}] * 101},
    ],
)
def test_a_bad_request_names_its_field(api, change):
    assert refused(api.from_traces(**change), 422)["details"][0]["field"].startswith(next(iter(change)))


@pytest.mark.both_databases
def test_replays_are_warned_of_and_can_be_skipped(api):
    api.spans(agent(1, "Real", age=90), agent(2, "Replayed"))
    api.record("r", [{"case_id": "a", "output": "Hi", "trace_id": trace_id(2)}])
    assert "made 1 trace here" in ok(api.from_traces(dry_run=True))["warnings"][0]
    added = ok(api.from_traces(skip_replays=True, sample=1))
    assert (added["matches"], added["warnings"], api.pull()["cases"][0]["input"]) == (1, [], "Real")


def test_copying_from_a_failure_is_warned_of(api):
    api.spans(agent(1), tool(1, 2, "look"))
    api.logs(score(1, 0.0))
    failing = {"failing_evaluator": "correct", "dry_run": True}
    assert ok(api.from_traces(**failing))["warnings"] == []
    assert "the very fault" in ok(api.from_traces(**failing, expected_tools=True))["warnings"][0]


def test_one_case_can_bring_its_traces_text(api, tenant):
    api.spans(agent(1, "Asked", "Answered"))
    wanted = {"id": ok(api.from_traces())["added_ids"][0], "include_trace": True}
    assert ok(api.get(f"{SETS}/core/case", params=wanted))["trace_output"] == "Answered"
    refused(tenant.api("evals:read").get(f"{SETS}/core/case", params=wanted), 403)
    refused(tenant.api("evals:read").get(f"{SETS}/missing/cases?include_trace=true"), 403)
