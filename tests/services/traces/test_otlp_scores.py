from dataclasses import replace

import pytest

from evalshelf.services.runs import runs
from tests.support.api import EVALS, cases, ok, run_path
from tests.support.otlp import NOW, SECOND, agent, in_run, score, tool, trace_id


def stored(api, trace=1):
    return api.trace(trace_id(trace))["scores"]


@pytest.mark.both_databases
def test_a_score_before_its_span_is_kept_once_and_learns_its_agent(api):
    record = score(1, 0.2, values={"gen_ai.evaluation.explanation": "Wrong order"})
    api.logs(record, service_name="judge", service_version="9")
    api.spans(agent(1, values={"gen_ai.agent.version": "v2"}))
    api.logs(record, service_name="judge", service_version="9")
    [kept] = stored(api)
    assert (kept["passed"], kept["explanation"]) == (False, "Wrong order")
    assert (kept["agent"], kept["version"]) == ("support-triage", "v2")


def test_a_span_event_is_a_score(api):
    event = {"name": "gen_ai.evaluation.result", "attributes": score(1, label="Correct")["attributes"]}
    api.spans(agent(1, events=[event]))
    assert [(score["name"], score["passed"]) for score in stored(api)] == [("correct", True)]


def test_the_time_falls_back_to_the_observed_time(api):
    api.spans(agent(1))
    api.logs(score(1, 1.0) | {"timeUnixNano": "0", "observedTimeUnixNano": str(10**18)})
    assert stored(api)[0]["created_at"].startswith("2001-09-09")


def test_other_records_are_dropped_and_a_nameless_score_is_rejected(api):
    assert api.logs({"body": {"stringValue": "Started"}}) == {}
    assert int(api.logs(score(1, 1.0, name=None))["partialSuccess"]["rejectedLogRecords"]) == 1


def test_a_score_that_is_no_number_is_an_evaluator_error(api):
    api.spans(agent(1))
    api.logs(score(1, "NaN"))
    assert stored(api)[0]["passed"] is None and "not a number" in stored(api)[0]["error"]


@pytest.mark.parametrize("prefix", ["evalshelf", "signaldb"])
@pytest.mark.both_databases
def test_scores_with_a_run_id_make_a_run_that_reads_its_traces(api, prefix):
    api.create(cases("a", "b"))
    api.logs(
        *(score(n, n - 1.0, values=in_run("r", c, prefix)) for n, c in ((1, "a"), (2, "b"))),
        service_version="v1",
    )
    api.spans(agent(1, answer="Sorry"), tool(1, 2, "find"))
    run = api.run("r")
    assert (run["agent"], run["version"], run["set_revision"]) == ("support-triage", "v1", 1)
    assert (run["status"], run["evaluators"][0]["pass_rate"]) == ("in_progress", 0.5)
    first = api.trials("r")[0]
    assert (first["output"], first["tools_called"], first["latency_ms"]) == (
        "Sorry",
        ["find"],
        pytest.approx(1000, abs=1),
    )
    assert ok(api.post(run_path("r", "finish")))["status"] == "completed"


@pytest.mark.both_databases
def test_a_run_completes_after_ten_quiet_minutes(tenant, api):
    api.logs(score(1, 1.0, values=in_run("r", "a")))

    async def status_after(db, caller, minutes):
        later = replace(db, now=lambda: db.now() + minutes * 60 * SECOND)
        return (await runs.get(later, caller, "r")).status

    assert [tenant.as_admin(status_after, minutes) for minutes in (8, 10)] == ["in_progress", "completed"]


def test_an_ingest_key_cannot_change_a_verdict(tenant, api):
    answer = tenant.api("logs:write").logs(score(1, 0.0, values=in_run("r", "a")), score(2, 1.0))
    assert int(answer["partialSuccess"]["rejectedLogRecords"]) == 1
    assert "evals:write" in answer["partialSuccess"]["errorMessage"]
    assert ok(api.get(f"{EVALS}/runs"))["count"] == 0


@pytest.mark.both_databases
def test_an_agent_span_that_failed_without_an_answer_is_an_agent_error(api):
    failed = {"status": {"code": 2, "message": "timeout"}}
    api.logs(score(1, 1.0, values=in_run("r", "recovered")))
    api.spans(agent(1, **failed), agent(2, answer=None, values=in_run("r", "crashed"), **failed))
    run = api.run("r")
    assert (run["agent_errors"], run["evaluators"][0]["pass_rate"]) == (1, 0.5)


@pytest.mark.both_databases
def test_a_newer_score_replaces_an_older_one_in_either_order(api):
    for run_id, order in (("forward", 1), ("backward", -1)):
        for value, age in [(0.0, 30), (1.0, 10)][::order]:
            api.logs(score(1, value, values=in_run(run_id, "a"), age=age))
        assert api.run(run_id)["evaluators"][0]["mean"] == 1


@pytest.mark.both_databases
def test_evaluators_show_runs_and_production_apart(api):
    same_day = {"timeUnixNano": str(NOW)}
    api.logs(score(1, 1.0) | same_day, score(2, values={"error.type": "429"}) | same_day)
    api.logs(score(3, 0.0, values=in_run("r", "a")))
    [evaluator] = ok(api.get(f"{EVALS}/evaluators"))["items"]
    assert [(p["results"], p["errors"], p["pass_rate"]) for p in evaluator["production"]] == [(2, 1, 1)]
    assert [(p["run_id"], p["pass_rate"]) for p in evaluator["runs"]] == [("r", 0)]


@pytest.mark.both_databases
def test_a_persons_pass_outranks_a_failure_in_the_failing_filter(api):
    api.create()
    api.spans(agent(1), agent(2, "Other"), agent(3, "Third"))
    api.logs(score(1, 0.0), score(2, 0.0), score(3, 1.0))
    name = api.trace(trace_id(1))["scores"][0]["name"]
    for number, value in ((1, 1), (3, 0)):
        ok(api.score(trace_id=trace_id(number), name=name, value=value), 201)
    failing = ok(api.get("/api/v1/traces", params={"failing_evaluator": name}))["results"]
    assert {trace["trace_id"] for trace in failing} == {trace_id(2), trace_id(3)}
    assert ok(api.from_traces(failing_evaluator=name))["added"] == 2
    assert [one["outranked"] for one in api.trace(trace_id(1))["scores"]] == [True, False]
