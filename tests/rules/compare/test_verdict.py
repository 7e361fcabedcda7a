import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalshelf.rules.compare import headline
from evalshelf.rules.compare.verdict import decide
from evalshelf.rules.scoring.passing import Scale
from tests.support import simulated
from tests.support.simulated import side

MIRRORED = {"worse": "better", "better": "worse", "same": "same", "unclear": "unclear"}
score = st.one_of(st.sampled_from([0.0, 1.0, "error"]), st.floats(0, 1))
trial = st.one_of(st.just("crash"), st.dictionaries(st.sampled_from("xy"), score, min_size=1))
run = st.dictionaries(st.sampled_from("abcdefghijkl"), st.lists(trial, min_size=1, max_size=3), min_size=1)


@given(run, run)
def test_swapping_the_runs_mirrors_each_evaluator(a, b):
    forward, backward = decide(side(a), side(b), {}), decide(side(b), side(a), {})
    for one, other in zip(forward.evaluators, backward.evaluators, strict=True):
        assert (one.worse, one.better, one.baseline) == (other.better, other.worse, other.candidate)
        assert one.p_value == pytest.approx(other.p_value)
        # Missing results can undo a gain, but not a loss.
        ours, theirs = ("better" if e.reason == "missing_results" else e.verdict for e in (one, other))
        assert MIRRORED[ours] == theirs
        assert one.delta == (other.delta and -other.delta)
        assert one.interval == (other.interval and (-other.interval[1], -other.interval[0]))


@given(run, run, st.randoms())
def test_the_order_of_rows_changes_nothing(a, b, chance):
    def mixed(cases):
        return side(
            {i: chance.sample(cases[i], len(cases[i])) for i in chance.sample(list(cases), len(cases))}
        )

    plain, shuffled = decide(side(a), side(b), {}, 0.1), decide(mixed(a), mixed(b), {}, 0.1)
    assert (headline.summary(plain), plain.evaluators) == (headline.summary(shuffled), shuffled.evaluators)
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


def test_a_few_cases_that_always_fail_now_are_worse_and_named():
    baseline = {f"c{n:02}": [1.0] * 10 for n in range(50)}
    decision = decide(side(baseline), side(baseline | {f"c{n}0": [0.0] * 10 for n in range(5)}), {})
    assert headline.summary(decision) == (
        "Worse: 5 cases regressed and 0 improved on x (p < 0.001). Confirmed: c00, c10, c20, c30, c40"
    )
    assert [pair.confirmed for pair in decision.pairs[:6]] == [True] * 5 + [False]


def test_one_confirmed_case_is_worse_among_noise_and_comes_before_larger_moves():
    noisy = {str(n): [1.0, 0.0] * 5 for n in range(30)}
    decision = decide(
        side(noisy | {"broken": [1.0] * 10, "once": [1.0]}),
        side(noisy | {"broken": [1.0] + [0.0] * 9, "once": [0.0]}),
        {},
    )
    assert decision.evaluators[0].adjusted_p_value > 0.05
    assert [(pair.case_id, pair.confirmed) for pair in decision.pairs[:2]] == [
        ("broken", True),
        ("once", False),
    ]
    assert headline.summary(decision) == "Worse: 1 case is confirmed to have regressed on x: broken"


@pytest.mark.parametrize(("fixed", "verdict", "fails"), [(1, "unclear", True), (6, "better", False)])
def test_a_confirmed_regression_fails_the_gate_unless_its_evaluator_is_better(fixed, verdict, fails):
    good, bad = [1.0] * 10, [0.0] * 10
    before = {"broken": good, **dict.fromkeys(map(str, range(fixed)), bad)}
    after = {"broken": bad, **dict.fromkeys(map(str, range(fixed)), good)}
    decision = decide(side(before), side(after), {}, 0.9)
    [evaluator] = decision.evaluators
    assert (evaluator.verdict, evaluator.fails_gate, evaluator.within_margin) == (verdict, fails, not fails)
    assert "1 case is confirmed to have regressed on x: broken" in " ".join(
        [headline.summary(decision), *headline.details(decision)]
    )


@given(run, run, run, st.sampled_from([0.1, 0.9]))
def test_the_words_agree_with_the_verdict_and_the_counts(a, b, reruns, margin):
    decision = decide(side({i: trials * 4 for i, trials in a.items()}), side(b, reruns), {}, margin)
    summary = headline.summary(decision)
    said = " ".join([summary, *headline.details(decision), *(p.message for p in decision.problems)])
    fails = any(evaluator.fails_gate for evaluator in decision.evaluators)
    assert summary.startswith("Worse") == (decision.verdict == "worse")
    assert summary.startswith("No worse") == (decision.verdict == "unclear" and decision.within_margin)
    assert not (fails and ("noise" in said or "would tell" in said))
    assert not (decision.within_margin and ("up to" in said or "not mean safe" in said))
    if regressed := sum(pair.kind == "regression" and pair.before is not None for pair in decision.pairs):
        counted = rf"\b{regressed} cases? (regressed|is confirmed|are confirmed)"
        assert re.search(counted, said) or f"improved and {regressed} regressed" in said


@given(run, run, run)
def test_reruns_change_no_figure_of_an_evaluator(a, b, reruns):
    plain, rerun = (decide(side(a), side(b, extra), {}) for extra in (None, reruns))
    figures = {"baseline", "candidate", "delta", "interval", "p_value", "paired"}
    assert [e.model_dump(include=figures) for e in rerun.evaluators] == [
        e.model_dump(include=figures) for e in plain.evaluators
    ]
    assert [p for p in rerun.problems if p.kind != "too_few_cases"] == [
        p for p in plain.problems if p.kind != "too_few_cases"
    ]


@pytest.mark.parametrize(("cases", "within"), [(48, False), (49, True)])
def test_a_few_lucky_trials_are_not_within_the_margin(cases, within):
    same = side(dict.fromkeys(map(str, range(cases)), (1.0,)))
    assert decide(same, same, {}, 0.1).within_margin is within
    assert decide(same, same, {}).within_margin is None


@pytest.mark.parametrize(
    ("scale", "values", "width"),
    [
        (Scale(), (0.6, 0.8), 1),
        (Scale(), (2.0, 5.0), 3),
        (Scale(3, min_value=0, max_value=10), (2.0, 5.0), 10),
        (Scale(3, min_value=1), (2.0, 5.0), 4),
    ],
)
def test_a_margin_is_a_share_of_the_configs_scale_else_of_0_to_1_else_of_the_range_seen(scale, values, width):
    before = {str(n): [values[1]] for n in range(100)}
    [evaluator] = decide(side(before), side(before | {"0": [values[0]]}), {"x": scale}, 0.2).evaluators
    drop = (values[1] - values[0]) / 100 / width
    assert (evaluator.scale_width, evaluator.worst_drop) == (
        width,
        pytest.approx(drop + 2.2 * (0.2 / 100) ** 0.5),
    )


@pytest.mark.parametrize(("baseline_trials", "baseline_too"), [(10, False), (1, True)])
def test_the_trials_that_would_tell_do_about_tell(baseline_trials, baseline_too):
    def half(trials):
        return side({str(n): [float((n + t) % 2) for t in range(trials)] for n in range(60)})

    [before] = decide(half(baseline_trials), half(2 if baseline_too else 1), {}, 0.1).evaluators
    more = before.more_trials
    assert more.baseline_too is baseline_too
    grown = (2 if baseline_too else 1) + more.each_case
    assert decide(half(grown if baseline_too else baseline_trials), half(grown), {}, 0.1).within_margin


@pytest.mark.parametrize(
    "setting",
    [
        ("mixed", 50, 1, 1, 1),
        ("95%", 30, 1, 10, 1),
        ("mixed", 20, 4, 1, 1),
        ("mixed", 30, 3, 3, 3),
        ("mostly 1, at times 0.3", 20, 2, 10, 1),
    ],
)
def test_an_unchanged_agent_fails_the_gate_in_at_most_five_percent(setting):
    chance = random.Random(11)
    decisions = [simulated.unchanged(chance, *setting) for _ in range(300)]
    assert sum(decision.pairs[0].kind == "regression" for decision in decisions) > 270
    assert sum(any(e.fails_gate for e in decision.evaluators) for decision in decisions) <= 15


def test_with_unequal_trials_the_headline_gives_the_rates_and_not_counts_that_say_the_opposite():
    baseline = {str(n): [1.0] * 9 + [0.0] for n in range(50)}
    decision = decide(side(baseline), side({str(n): [float(n >= 15)] for n in range(50)}), {})
    assert headline.summary(decision) == "Worse: x went from 90% to 70% (p < 0.001)"
    assert next(headline.details(decision)).startswith(
        "15 cases regressed and 35 improved, which says little"
    )


def test_the_headline_names_the_evaluator_with_the_strongest_evidence():
    baseline = {str(n): [{"noisy": 0.8, "correct": 1.0}] for n in range(60)}
    candidate = {str(n): [{"noisy": 0.51 if n < 30 else 0.9, "correct": float(n < 48)}] for n in range(60)}
    candidate |= {str(n): [{"noisy": 0.8, "correct": 1.0}] for n in range(22, 36)}
    decision = decide(side(baseline), side(candidate), {})
    assert [(e.verdict, e.worse) for e in decision.evaluators] == [("worse", 12), ("worse", 22)]
    assert headline.summary(decision).startswith("Worse: 12 cases regressed and 0 improved on correct")
