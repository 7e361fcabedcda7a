"""What a run's rates leave out: missing cases, uneven trials and reruns."""

import pytest

from tests.support import otlp
from tests.support.api import EVALS, cases, ok, run_path, scores

IDS = [f"c{n:02}" for n in range(40)]


@pytest.mark.both_databases
def test_every_rate_of_a_run_that_lacks_cases_says_so(api, tenant, cli):
    api.create(cases(*IDS))
    api.record("a", scores(**dict.fromkeys(IDS, 1)))
    run = api.record("b", scores(stray=1, **dict.fromkeys(IDS[:31], 1)))
    assert (run["cases"], run["missing_cases"], api.run("a")["missing_cases"]) == (32, 9, 0)
    assert [point["missing_cases"] for point in ok(api.get(f"{EVALS}/evaluators"))["items"][0]["runs"]] == [
        0,
        9,
    ]
    viewer = tenant.session("viewer")
    for path in ("sets", "sets/core", "runs", "runs/b", "evaluators", "compare?baseline=a&candidate=b"):
        assert "31 of 40 cases" in viewer.get(f"/evals/{path}").text, path
    for command in ("evals runs", "evals compare a b"):
        assert "31 of 40 cases" in cli(command).stdout
    outputs = [{"case_id": case_id, "output": "Hi"} for case_id in IDS]
    assert [api.record(run_id, outputs)["missing_cases"] for run_id in ("b", "unscored")] == [9, 0]
    assert api.record("b", scores(**dict.fromkeys(IDS[31:], 0)))["missing_cases"] == 0
    assert api.record("loose", scores(c00=1), set="not-stored")["missing_cases"] == 0


@pytest.mark.both_databases
def test_uneven_trials_are_named_on_the_run_and_on_compare(api):
    even = {case_id: [1, 1, 1] for case_id in IDS}
    api.record("a", scores(**even))
    [warning] = api.record("b", scores(**even | {"c07": 1, "c31": 1}))["warnings"]
    assert warning.endswith("The usual case has 3, but 2 cases have another number: c07 (1), c31 (1).")
    assert api.compare()["notes"] == [f"Candidate: {warning}"]
    assert api.compare("b", "a")["notes"] == [f"Baseline: {warning}"]
    assert api.record("b", scores(c07=[1, 1, 1], c31=[1, 1, 1]))["warnings"] == []


@pytest.mark.both_databases
def test_a_rerun_confirms_its_case_and_is_in_no_figure(api):
    api.create(cases("a", "b", "only-rerun"))
    api.record("a", scores(a=[1] * 6, b=[1] * 6))
    plain = api.record("b", scores(a=0, b=1))
    before = api.compare()
    again = [{"case_id": "a", "trial": n, "name": "correct", "score": 0, "latency_ms": 9} for n in (1, 2)]
    again += [{"case_id": "a", "trial": 3, "agent_error": "timeout"}, *scores(**{"only-rerun": 1})]
    again += [{"case_id": "b", "trial": 1, "name": "correct", "error": "429"}]
    run = api.record("b", [row | {"rerun": True} for row in again])
    assert run == plain | {"reruns": 5}
    assert [trial["rerun"] for trial in api.trials("b", case_id="a")] == [False, True, True, True]

    after = api.compare()
    assert (before["confirmed"]["regression"], after["confirmed"]["regression"]) == (0, 1)
    assert after["evaluators"][0]["p_value"] == before["evaluators"][0]["p_value"]
    assert [p["kind"] for p in after["problems"]] == [p["kind"] for p in before["problems"]]
    assert after["candidate_cost"] == before["candidate_cost"]
    assert after["cases"]["results"][0]["evaluators"][0]["reruns"]["failures"] == 3

    copy = ok(api.send_results("copy", api.get(run_path("b", "export")).content, "text/csv"), 201)
    assert (copy["reruns"], copy["evaluators"]) == (5, run["evaluators"])


def test_telemetry_can_mark_a_rerun(api):
    api.logs(*(otlp.score(n + 1, 1.0, None, otlp.in_run("r", "a", trial=n, rerun=n > 0)) for n in range(3)))
    assert (api.run("r")["trials"], api.run("r")["reruns"]) == (1, 2)
