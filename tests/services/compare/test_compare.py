import datetime
import random

import pytest

from tests.support.api import EVALS, SETS, cases, ok, refused, run_path, scores

SAVE, PAIR = f"{EVALS}/compare/save-regressions", {"baseline": "a", "candidate": "b"}


def compared(api, baseline, candidate):
    api.record("a", baseline)
    api.record("b", candidate)
    return api.compare()


def kinds(comparison):
    return {case["case_id"]: case["kind"] for case in comparison["cases"]["results"]}


def problems(comparison):
    return {problem["kind"]: problem["count"] for problem in comparison["problems"]}


def numbered(values):
    return scores(**{f"c{n:03}": value for n, value in enumerate(values)})


def test_timeouts_lower_the_candidates_rate(api):
    timeouts = [{"case_id": case_id, "agent_error": "timeout"} for case_id in "cd"]
    comparison = compared(api, scores(a=1, b=1, c=1, d=0), scores(a=1, b=1) + timeouts)
    [evaluator] = comparison["evaluators"]
    assert (evaluator["baseline"]["pass_rate"], evaluator["candidate"]["pass_rate"]) == (0.75, 0.5)
    assert problems(comparison)["agent_errors"] == 2
    assert kinds(comparison)["c"] == "regression"


def test_a_candidate_that_only_crashed_is_worse(api):
    crashes = [{"case_id": f"c{n:03}", "agent_error": "boom"} for n in range(8)]
    assert compared(api, numbered([1] * 8), crashes)["verdict"] == "worse"


def test_judge_errors_are_a_problem_and_no_regression(api):
    errors = [{"case_id": f"c{n:03}", "name": "correct", "error": "429"} for n in range(2, 6)]
    comparison = compared(api, numbered([1] * 6), numbered([1, 1]) + errors)
    assert comparison["counts"]["regression"] == 0
    assert problems(comparison) == {"evaluator_errors": 4}
    assert "2 of 6 scored" in comparison["problems"][0]["message"]


def test_edited_and_removed_cases_stay_out_of_the_statistics(api):
    api.create(cases("c1", "c2", "c3", reference="old"))
    api.record("a", scores(c1=1, c2=1, c3=1))
    api.edit("c1", reference="new")
    api.edit("c3", tags=["only a tag"])
    ok(api.delete(f"{SETS}/core/case?id=c2"), 204)
    api.record("b", scores(c1=0, c3=1))
    comparison = api.compare()
    assert kinds(comparison) == {"c1": "edited", "c2": "edited", "c3": "unchanged"}
    assert (comparison["verdict"], problems(comparison)) == ("same", {"edited_failures": 1})
    assert [api.trials(run)[0]["reference"] for run in "ab"] == ["old", "new"]


def test_missing_and_new_cases(api):
    api.create(cases("both", "lost", "new-pass", "new-fail", "never"))
    comparison = compared(api, scores(both=1, lost=1), scores(both=1, **{"new-pass": 1, "new-fail": 0}))
    assert kinds(comparison) == {
        "new-fail": "regression",
        "lost": "missing",
        "both": "unchanged",
        "new-pass": "unchanged",
    }
    assert comparison["cases"]["results"][0]["no_baseline"]
    assert problems(comparison)["missing_cases"] == 2


def test_a_lost_evaluator_an_open_run_and_nothing_paired_are_problems(api):
    api.record("a", scores(x=1) + scores("tone", x=1))
    api.record("b", scores(x=1), partial="true")
    api.record("c", scores(y=1))
    assert problems(api.compare()) == {"unfinished": 1, "missing_cases": 1}
    assert "nothing_paired" in problems(api.compare("a", "c"))
    assert api.compare("a", "c")["verdict"] == "unclear"


def test_trials_make_one_row_and_swapping_flips_the_sign(api):
    [row] = compared(api, scores(c1=[1, 1, 0]), scores(c1=1))["cases"]["results"]
    [evaluator] = row["evaluators"]
    assert [
        (evaluator[side]["passes"], evaluator[side]["failures"]) for side in ("baseline", "candidate")
    ] == [
        (2, 1),
        (1, 0),
    ]
    assert row["flaky"] and row["delta"] == pytest.approx(1 / 3)
    assert api.compare("b", "a")["cases"]["results"][0]["delta"] == -row["delta"]


@pytest.mark.parametrize(("better", "p", "verdict"), [(3, 0.2266, "unclear"), (0, 0.0078, "worse")])
def test_eight_regressions_in_forty(api, better, p, verdict):
    same = [1] * (32 - better)
    comparison = compared(
        api, numbered([1] * 8 + [0] * better + same), numbered([0] * 8 + [1] * better + same)
    )
    assert (comparison["verdict"], round(comparison["evaluators"][0]["p_value"], 4)) == (verdict, p)
    assert comparison["summary"].startswith(
        f"{verdict.capitalize()}: 8 cases regressed and {better} improved"
    )
    assert len(api.compare(kind="regression")["cases"]["results"]) == 8


def test_a_real_drop_shows_when_the_runs_have_different_numbers_of_trials(api):
    chance = random.Random(1)
    before = [[int(chance.random() < 0.8) for _ in range(4)] for _ in range(500)]
    after = [int(chance.random() < 0.68) for _ in range(500)]
    assert compared(api, numbered(before), numbered(after))["verdict"] == "worse"


def test_five_cases_that_all_fail_are_too_few_but_a_problem(api):
    assert problems(compared(api, numbered([1] * 5), numbered([0] * 5))) == {"too_few_cases": 5}


def test_cases_pair_by_id_and_not_by_order(api):
    comparison = compared(api, scores(c1=1, c2=0), scores(c2=1, c1=0))
    assert kinds(comparison) == {"c1": "regression", "c2": "improvement"}


def test_a_move_of_exactly_five_hundredths_counts_and_the_largest_drop_comes_first(api):
    comparison = compared(api, scores(a=0.85, b=0.85, c=0.9), scores(a=0.8, b=0.81, c=0.6))
    assert list(kinds(comparison).items()) == [("c", "regression"), ("a", "regression"), ("b", "unchanged")]


def test_an_evaluator_can_be_better_when_lower(api):
    ok(api.post(f"{EVALS}/score-configs", json={"name": "correct", "higher_is_better": False}), 201)
    assert compared(api, numbered([0.1] * 8), numbered([0.3] * 8))["verdict"] == "worse"


@pytest.mark.both_databases
def test_aliases_never_name_the_run_itself(api):
    for run_id in ("first", "second", "third"):
        api.record(run_id, scores(a=1), version="main")
    api.record("elsewhere", scores(a=1), version="main", set="other")
    assert api.compare("latest:main", "third")["baseline"] == "second"
    assert api.compare("previous", "second")["baseline"] == "first"
    ok(api.post(run_path("first", "baseline")))
    assert api.compare("baseline", "third")["baseline"] == "first"
    refused(api.get(f"{EVALS}/compare?baseline=baseline&candidate=first"), 404)


def test_runs_of_different_sets_pair_by_id_and_content(api):
    api.create(cases("a", "b"))
    api.create([*cases("a"), {"id": "b", "input": "Different"}], name="other")
    api.record("a", scores(a=1, b=1))
    api.record("b", scores(a=0, b=0), set="other")
    assert kinds(api.compare()) == {"a": "regression", "b": "edited"}
    assert "different sets" in api.compare()["notes"][0]


@pytest.mark.both_databases
def test_tags_tools_and_latency_show_where_it_changed(api):
    api.create(cases("a", tags=["refunds"]) + cases("b", tags=["shipping"]))
    before = {"case_id": "a", "tools_called": ["find", "check", "refund"], "latency_ms": 100}
    after = {"case_id": "a", "tools_called": ["find", "find", "ticket"], "latency_ms": 900}
    comparison = compared(api, [*scores(a=1, b=1), before], [*scores(a=0, b=1), after])
    assert [(tag["tag"], tag["regressions"]) for tag in comparison["tags"]] == [
        ("refunds", 1),
        ("shipping", 0),
    ]
    marks = [step["mark"] for step in comparison["cases"]["results"][0]["tools"]]
    assert marks == ["same", "skipped", "skipped", "repeated", "new"]
    assert [comparison[f"{side}_cost"]["p95_latency_ms"] for side in ("baseline", "candidate")] == [100, 900]
    assert list(kinds(api.compare(tag="shipping"))) == ["b"]
    assert list(kinds(api.compare(evaluator="correct"))) == ["a"]


@pytest.mark.both_databases
def test_regressions_are_saved_as_the_candidate_replayed_them(api):
    api.create(cases("a", "b", "c", reference="r", expected_tools=["t"]))
    traced = {"case_id": "a", "name": "correct", "score": 0, "trace_id": "ab" * 16}
    compared(api, scores(a=1, b=1, c=1), [traced, *scores(b=0, c=1)])
    api.edit("a", input="Edited later")
    saved = ok(api.post(SAVE, json=PAIR), 201)
    day = datetime.datetime.fromisoformat(api.run("b")["created_at"])
    assert saved["name"] == f"regressions-{day:%m%d}"
    assert saved["description"].startswith("Cases that regressed in ")
    shared = {"reference": "r", "expected_tools": ["t"], "tags": ["saved-from-compare"]}
    assert saved["cases"] == [
        *cases("a", source={"kind": "trace", "trace_id": "ab" * 16}, **shared),
        *cases("b", source={"kind": "hand_written"}, **shared),
    ]
    refused(api.post(SAVE, json=PAIR), 409)
    assert ok(api.post(SAVE, json=PAIR | {"name": "one", "case_ids": ["b"]}), 201)["case_count"] == 1
    refused(api.post(SAVE, json=PAIR | {"name": "two", "case_ids": ["c"]}), 422)


def test_nothing_can_be_saved_without_a_stored_set_or_a_regression(api):
    assert "stored eval set" in compared(api, scores(a=1), scores(a=0))["cannot_save"]
    refused(api.post(SAVE, json=PAIR), 422)
    assert api.compare("b", "a")["cannot_save"] == "No case regressed."


@pytest.mark.parametrize(("improved", "verdict"), [(8, "unclear"), (25, "better")])
def test_better_must_hold_with_each_missing_result_as_a_failure(api, improved, verdict):
    comparison = compared(api, numbered([0] * improved + [1] * (40 - improved)), numbered([1] * 31))
    [evaluator] = comparison["evaluators"]
    assert (comparison["verdict"], problems(comparison)) == (verdict, {"missing_cases": 9})
    assert evaluator["p_value"] < 0.01 and "noise" not in comparison["summary"]


@pytest.mark.parametrize(("before", "after", "is_problem"), [(0, 1, True), (2, 3, False), (2, 10, True)])
def test_crashes_are_a_problem_when_new_or_more_than_chance(api, before, after, is_problem):
    def crashing(count):
        return numbered([1] * 100)[count:] + [
            {"case_id": f"c{n:03}", "agent_error": "slow"} for n in range(count)
        ]

    comparison = compared(api, crashing(before), crashing(after))
    assert ("agent_errors" in problems(comparison)) == is_problem
    assert any("crashed or timed out" in note for note in comparison["notes"]) != is_problem


def test_a_margin_says_how_much_worse_it_could_be(api):
    assert compared(api, numbered([1] * 99 + [0]), numbered([0] + [1] * 99))["within_margin"] is None
    wide, narrow = api.compare(margin=0.1), api.compare(margin=0.02)
    assert (wide["within_margin"], wide["evaluators"][0]["within_margin"], wide["settling"]) == (
        True,
        True,
        None,
    )
    assert wide["summary"].startswith("No worse by more than 10 points: 1 case regressed and 1 improved")
    assert (narrow["verdict"], narrow["within_margin"]) == ("unclear", False)
    assert (
        narrow["summary"].startswith("Could be up to 4 points worse")
        and "would tell" in narrow["details"][-1]
    )
    assert narrow["settling"]["command"].endswith("--compare-to a --until-clear --margin 0.02")
    api.record("b", scores(c000=0), partial="true")
    unfinished = api.compare(margin=0.1)
    assert (unfinished["within_margin"], unfinished["evaluators"][0]["within_margin"]) == (False, True)
    assert unfinished["summary"].startswith("Unclear:")
    refused(api.get(f"{EVALS}/compare", params=PAIR | {"margin": 10}), 422)


def test_confirmed_cases_can_be_listed_and_saved_alone(api):
    api.create(cases("broken", "shaky", "fixed"))
    comparison = compared(
        api,
        scores(broken=[1] * 6, shaky=[1] * 6, fixed=[0] * 6),
        scores(broken=[0] * 6, shaky=[1] * 5 + [0], fixed=[1] * 6),
    )
    assert comparison["confirmed"] == {"regression": 1, "improvement": 1}
    assert list(kinds(api.compare(confirmed="true"))) == ["broken", "fixed"]
    saved = ok(api.post(SAVE, json=PAIR | {"confirmed": True}), 201)
    assert [case["id"] for case in saved["cases"]] == ["broken"]
    refused(api.post(SAVE, json=PAIR | {"confirmed": True, "name": "none", "case_ids": ["shaky"]}), 422)


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [([0, 1, 1, 1, 1], [1, 1, 1, 0, 0], [1, 3]), ([0.8, 1], [0.9, 0.6, 0.7], [1, 1])],
)
def test_a_regressed_case_opens_on_its_worst_trial_even_if_most_pass(api, before, after, shown):
    compared(api, scores(c=before), scores(c=after))
    detail = ok(api.get(f"{EVALS}/compare/case", params=PAIR | {"case_id": "c"}))
    assert [detail[side]["telling_trial"]["trial"] for side in ("baseline", "candidate")] == shown


def test_the_scored_spans_of_one_trial_are_no_repeats(api):
    def by_span(values):
        return [row | {"trial": 0, "span_id": f"{row['trial'] + 1:016x}"} for row in numbered(values)]

    comparison = compared(api, by_span([[1] * 8, [1, 1], [1]]), by_span([[0] * 8, [1, 0, 0, 0], [1]]))
    api.record("means", numbered([0, 0.25, 1]))
    api.record("ones", numbered([1, 1, 1]))
    spans, means = comparison["evaluators"][0], api.compare("ones", "means")["evaluators"][0]
    assert [spans[key] for key in ("delta", "interval", "p_value")] == [
        means[key] for key in ("delta", "interval", "p_value")
    ]
    assert comparison["confirmed"]["regression"] == 0


def test_an_evaluator_that_did_not_move_can_leave_the_margin_open(api):
    tone = scores("tone", c000=1, c001=1)
    comparison = compared(api, numbered([1] * 99 + [0]) + tone, numbered([1] * 100) + tone)
    assert api.compare(margin=0.1)["summary"].startswith("Could be up to 50 points worse on tone: 0 cases")
    assert comparison["summary"].startswith("Unclear: ")


def test_a_person_who_agrees_with_a_score_changes_no_verdict(api):
    given = {f"c{n}": 0.9 for n in range(24)}
    api.record("a", scores(**given))
    api.record("b", [row | {"explanation": "Rude"} for row in scores(**given | {"c0": 0.1})])
    for n in range(12):
        ok(api.score(run_id="a", case_id=f"c{n}", name="correct", value=1), 201)
    ok(api.score(run_id="b", case_id="c0", name="correct", value=0), 201)
    found = api.compare(examples=5)
    assert (found["verdict"], found["counts"]["regression"], found["counts"]["improvement"]) == (
        "unclear",
        1,
        0,
    )
    assert "a person's score stands against an automatic one in 11 cases" in found["notes"][0]
    assert found["examples"][0]["reason"] == "Rude"
