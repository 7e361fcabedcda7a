import random

import pytest

from evalshelf.rules.compare.judges import Match
from evalshelf.rules.compare.matrix import Entry, line_up
from tests.support.api import EVALS, cases, ok, refused, scores
from tests.support.simulated import side

IDS = [f"c{n:02}" for n in range(60)]


def record(api, run_id, failing=(), ids=IDS, **fields):
    rows = scores(**{case: float(case not in failing and case != "c59") for case in ids})
    api.record(run_id, [row | {"output": f"{run_id} on {row['case_id']}"} | fields for row in rows])


def matrix(api, *runs, **query):
    return ok(api.get(f"{EVALS}/matrix", params={"runs": runs, **query}))


@pytest.mark.both_databases
def test_runs_are_set_against_the_first(api):
    api.create(cases(*IDS))
    record(api, "a", cost_usd=0.02, latency_ms=900)
    record(api, "b", cost_usd=0.005, latency_ms=300)
    record(api, "c", IDS[:12])
    found = matrix(api, "a", "b", "c", limit=13)
    assert [
        [run[key] for key in ("run_id", "verdict", "mean_cost_usd", "p95_latency_ms", "problems")]
        for run in found["runs"]
    ] == [
        ["a", None, 0.02, 900, []],
        ["b", "same", 0.005, 300, []],
        ["c", "worse", None, None, []],
    ]
    assert [run["evaluators"][0]["pass_rate"] for run in found["runs"]] == [59 / 60, 59 / 60, 47 / 60]
    assert (
        found["summary"]
        == "b is no worse by more than 10 points. c is worse. b costs $0.005 a trial, against $0.02."
    )
    first = found["cases"]["results"][0]
    assert [(cell["passed"], cell["kind"]) for cell in first["cells"]] == [
        (True, None),
        (True, "unchanged"),
        (False, "regression"),
    ]
    assert ok(api.get(found["cases"]["next"]))["cases"]["results"][0]["case_id"] == "c13"
    for show, wanted in (("differ", IDS[:12]), ("all_fail", ["c59"])):
        assert [
            case["case_id"] for case in matrix(api, "a", "b", "c", show=show)["cases"]["results"]
        ] == wanted
    detail = ok(api.get(f"{EVALS}/matrix/case", params={"runs": ["a", "latest:b", "c"], "case_id": "c03"}))
    assert [one["telling_trial"]["output"] for one in detail["sides"]] == ["a on c03", "b on c03", "c on c03"]


def test_p_values_allow_for_the_other_candidates(api):
    for run_id, failing in (("a", ()), ("b", IDS[:6]), ("c", IDS[:1])):
        record(api, run_id, failing)
    alone, among = matrix(api, "a", "b")["runs"][1], matrix(api, "a", "b", "c")["runs"][1]
    assert (alone["verdict"], alone["evaluators"][0]["adjusted_p_value"]) == (
        api.compare()["verdict"],
        1 / 32,
    )
    assert (among["verdict"], among["evaluators"][0]["adjusted_p_value"]) == ("unclear", 1 / 16)


def test_figures_are_over_the_cases_that_all_have_and_nothing_outside_is_hidden(api):
    api.create(cases(*IDS))
    record(api, "a", cost_usd=1)
    record(api, "b", IDS[:8])
    record(api, "c", ids=IDS[8:])
    api.record("a", [{"case_id": "c00", "cost_usd": 500}])
    found = matrix(api, "a", "b", "c")
    a, b, c = found["runs"]
    assert (found["shared"], found["cases"]["count"], a["mean_cost_usd"]) == (52, 60, 1)
    assert [run["evaluators"][0]["paired"] for run in (a, b, c)] == [52] * 3
    assert (b["verdict"], b["problems"], b["is_cleared"]) == ("same", [], False) and "8 regressions" in b[
        "notes"
    ][0]
    assert [problem["kind"] for problem in c["problems"]] == ["missing_cases"]
    assert (
        "leave out 8 cases" in found["notes"][0]
        and found["summary"] == "b is worse. c is not shown to be safe."
    )
    assert "c pairs 8 fewer" in found["notes"][0] and "other runs lack: Worse: 8 cases" in b["summary"]


def test_a_run_that_fails_an_evaluator_of_its_own_is_not_cleared(api):
    record(api, "a")
    record(api, "b")
    api.record("b", scores("safety", **dict.fromkeys(IDS, 0)))
    run = matrix(api, "a", "b")["runs"][1]
    assert not run["is_cleared"] and run["notes"] == api.compare()["notes"]
    assert "fails 60 of 60 on safety" in run["notes"][0]


def test_a_scale_that_one_run_shows_holds_for_all(api):
    for run_id, stars in (("a", 1), ("b", 1), ("c", 4)):
        api.record(run_id, scores("stars", **dict.fromkeys(IDS, stars)))
    figures = [run["evaluators"][0] for run in matrix(api, "a", "b", "c")["runs"]]
    assert [(one["pass_rate"], one["mean"]) for one in figures] == [(None, 1), (None, 1), (None, 4)]


def test_a_wrong_list_of_runs_is_refused(api):
    record(api, "a")
    for runs, status, said in [
        (["a"], 422, "2 to 8"),
        ("a" * 9, 422, "2 to 8"),
        ("aa", 422, "twice"),
        ("ax", 404, "'x'"),
    ]:
        assert said in refused(api.get(f"{EVALS}/matrix", params={"runs": list(runs)}), status)["error"]


def test_seven_unchanged_candidates_seldom_raise_a_false_alarm():
    chance, alarms = random.Random(5), 0
    for _ in range(100):
        rates = [chance.betavariate(1.2, 0.4) for _ in range(40)]
        old, *new = (
            side(
                {
                    str(n): [float(chance.random() < rate) for _ in range(trials)]
                    for n, rate in enumerate(rates)
                }
            )
            for trials in (3, 1, 1, 1, 1, 2, 3, 5)
        )
        decisions = line_up([Entry(old, one, Match()) for one in new], {}, 0.1).decisions
        alarms += any(evaluator.fails_gate for one in decisions for evaluator in one.evaluators)
    assert alarms <= 5
