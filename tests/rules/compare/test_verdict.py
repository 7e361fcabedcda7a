import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalshelf.rules.compare.pairing import Side
from evalshelf.rules.compare.verdict import decide
from evalshelf.rules.runs.tally import RunTally, ScoreFact, TrialFact, count_cases

MIRRORED = {"worse": "better", "better": "worse", "same": "same", "unclear": "unclear"}
score = st.one_of(st.sampled_from([0.0, 1.0, "error"]), st.floats(0, 1))
trial = st.one_of(st.just("crash"), st.dictionaries(st.sampled_from("xy"), score, min_size=1))
run = st.dictionaries(st.sampled_from("abcdefghijkl"), st.lists(trial, min_size=1, max_size=3), min_size=1)


def side(cases, shuffle=lambda _: None):
    trials, scores = {}, {}
    order = list(cases)
    shuffle(order)
    for case in order:
        trials[case] = [TrialFact(n, said == "crash") for n, said in enumerate(cases[case])]
        scores[case] = [
            ScoreFact(n, name, "harness", None, None, True, False)
            if value == "error"
            else ScoreFact(n, name, "harness", value, value >= 0.5, False, True)
            for n, said in enumerate(cases[case])
            for name, value in ({} if said == "crash" else said).items()
        ]
        shuffle(trials[case])
        shuffle(scores[case])
    return Side(RunTally.of(count_cases(trials, scores)))


@given(run, run)
def test_swapping_the_runs_mirrors_each_evaluator(a, b):
    forward, backward = decide(side(a), side(b), {}), decide(side(b), side(a), {})
    for one, other in zip(forward.evaluators, backward.evaluators, strict=True):
        assert (one.worse, one.better, one.baseline) == (other.better, other.worse, other.candidate)
        assert (one.p_value, MIRRORED[one.verdict]) == (pytest.approx(other.p_value), other.verdict)
        assert one.delta == (other.delta and -other.delta)
        assert one.interval == (other.interval and (-other.interval[1], -other.interval[0]))


@given(run, run, st.randoms())
def test_the_order_of_rows_changes_nothing(a, b, chance):
    plain, shuffled = (
        decide(side(a), side(b), {}),
        decide(side(a, chance.shuffle), side(b, chance.shuffle), {}),
    )
    assert (plain.summary, plain.evaluators) == (shuffled.summary, shuffled.evaluators)
    assert [pair.contract() for pair in plain.pairs] == [pair.contract() for pair in shuffled.pairs]


@settings(max_examples=25)
@given(run, run)
def test_deciding_leaves_its_arguments_as_they_were(a, b):
    sides = side(a), side(b)
    first = decide(*sides, {})
    assert sides == (side(a), side(b))
    assert decide(*sides, {}) == first


@given(run)
def test_a_run_never_differs_from_itself(a):
    assert {pair.kind for pair in decide(side(a), side(a), {}).pairs} == {"unchanged"}


def test_holms_correction_holds_back_one_weak_signal_among_evaluators():
    def cases(value, names):
        return {str(n): [{name: value if name == "x" else 1.0 for name in names}] for n in range(6)}

    assert decide(side(cases(1.0, "x")), side(cases(0.0, "x")), {}).verdict == "worse"
    assert decide(side(cases(1.0, "xy")), side(cases(0.0, "xy")), {}).verdict == "unclear"


@pytest.mark.parametrize(
    ("baseline_trials", "candidate_trials", "names"), [(1, 1, "x"), (4, 1, "x"), (3, 3, "xyz")]
)
def test_an_unchanged_agent_is_called_worse_in_at_most_five_percent(baseline_trials, candidate_trials, names):
    chance, alarms, regressed = random.Random(11), 0, 0

    def attempt(rates, trials):
        return side(
            {
                str(case): [{name: float(chance.random() < rate) for name in names} for _ in range(trials)]
                for case, rate in enumerate(rates)
            }
        )

    for _ in range(500):
        rates = [chance.betavariate(1.2, 0.8) for _ in range(50)]
        decision = decide(attempt(rates, baseline_trials), attempt(rates, candidate_trials), {})
        alarms += decision.verdict == "worse"
        regressed += decision.pairs[0].kind == "regression"
    assert regressed > 490
    assert alarms <= 25
