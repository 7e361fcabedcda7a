import random
from statistics import fmean

import pytest

from tests.support.simulated import release, until_clear

STEADY = {str(n): [1.0] * 10 for n in range(50)}


@pytest.mark.parametrize(
    ("change", "outcome", "share", "calls"),
    [
        (None, "within_margin", 0.95, 130),
        ("10 points worse", "worse", 0.9, 180),
        ("one case broken", "worse", 0.98, 80),
    ],
)
def test_it_decides_rightly_in_few_calls(change, outcome, share, calls):
    chance = random.Random(1)
    outcomes, made = zip(*(release(chance, change) for _ in range(200)), strict=True)
    assert outcomes.count(outcome) >= share * 200 and fmean(made) <= calls


def test_only_the_doubtful_case_is_rerun_and_only_until_it_is_confirmed():
    step, calls, decision = until_clear(STEADY, lambda case: float(case != "7"))
    assert (step.outcome, calls, decision.pairs[0].case_id, decision.pairs[0].confirmed) == (
        "worse",
        51,
        "7",
        True,
    )


@pytest.mark.parametrize("said", ["crash", {"x": "error"}])
def test_a_problem_that_trials_cannot_cure_stops_it_at_once(said):
    step, calls, _ = until_clear(STEADY, lambda case: said if case == "7" else 1.0)
    assert (step.outcome, calls) == ("problem", 50)


def test_an_agent_that_now_and_then_times_out_can_pass():
    crashes = iter(["crash"])
    baseline = STEADY | {str(n): [*[1.0] * 9, "crash"] for n in range(8)}
    step, _, _ = until_clear(baseline, lambda _: next(crashes, 1.0))
    assert step.outcome == "within_margin"


def test_reruns_that_give_no_verdict_come_to_an_end():
    answers = iter([0.0])

    def attempt(case):
        return next(answers, {"x": "error"}) if case == "7" else 1.0

    step, calls, _ = until_clear(STEADY, attempt, max_rounds=1)
    assert (step.outcome, calls) == ("undecided", 50 + 11)


@pytest.mark.parametrize(("trials", "says"), [(1, "has too few trials"), (20, "has enough trials")])
def test_undecided_says_whether_the_baseline_has_too_few_trials(trials, says):
    chance = random.Random(3)
    baseline = {str(n): [float((n + t) % 2) for t in range(trials)] for n in range(60)}
    step, _, _ = until_clear(baseline, lambda _: float(chance.random() < 0.5), max_rounds=1)
    assert step.outcome == "undecided" and says in step.message


def test_a_case_that_turned_on_an_evaluator_without_a_direction_is_not_let_through():
    baseline = {str(n): [{"toxicity": 0.1}] * 10 for n in range(100)}
    step, calls, decision = until_clear(baseline, lambda case: {"toxicity": 0.9 if case == "7" else 0.1})
    assert (step.outcome, calls, decision.problems[0].reason) == ("problem", 101, "direction_unknown")


def test_a_sure_drop_beyond_the_margin_in_small_steps_stops_it():
    step, calls, decision = until_clear({str(n): [0.9] * 5 for n in range(30)}, lambda _: 0.86, margin=0.02)
    assert (decision.verdict, calls) == ("same", 30)
    assert step.message.endswith("x has dropped by more than the margin.")
