from collections import Counter
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.rules.runs import sums
from evalshelf.rules.runs.counting import ScoreFact, TrialFact, count_cases
from evalshelf.rules.runs.sums import RunSums, WorstIsGone
from evalshelf.rules.runs.tally import RunTally, as_read
from evalshelf.rules.runs.totals import totals
from evalshelf.rules.scoring.passing import Scale

SCALES = {"x": Scale(), "y": Scale(pass_threshold=2, higher_is_better=False, max_value=5)}
# Among them numbers that a running sum of floats would round away.
value = st.one_of(st.sampled_from([0.0, 1.0, 0.1, -3.0, 7.0, 1e-30, 1e100, -1e100]), st.floats(-2, 9))
said = st.one_of(value, st.sampled_from(["error", "pass", "skipped"]))
scored = st.dictionaries(st.tuples(st.sampled_from("xy"), st.sampled_from(["harness", "human"])), said)
case = st.lists(st.tuples(st.booleans(), scored), min_size=1, max_size=3)
writes = st.lists(st.tuples(st.sampled_from("abcd"), case), min_size=1, max_size=12)


def fact(trial, name, source, given):
    if isinstance(given, str):
        return ScoreFact(trial, name, source, None, given == "pass" or None, given == "error", False)
    return ScoreFact(trial, name, source, given, SCALES[name].passes(given), False, True)


def tally(attempts):
    trials = [TrialFact(n, crashed) for n, (crashed, _) in enumerate(attempts)]
    scores = [
        fact(n, *key, given) for n, (_, all_said) in enumerate(attempts) for key, given in all_said.items()
    ]
    return count_cases({"": trials}, {"": scores})[""]


def added_up(cases):
    return sums.changed(RunSums(), [(counted, 1) for counted in cases.values()], SCALES)


@given(writes)
def test_any_order_of_writes_gives_the_sums_of_a_recount(sequence):
    cases, running = {}, RunSums()
    for case_id, attempts in sequence:
        gone = [(cases[case_id], -1)] if case_id in cases else []
        cases[case_id] = tally(attempts)
        try:
            running = sums.changed(running, [*gone, (cases[case_id], 1)], SCALES)
        except WorstIsGone:
            running = added_up(cases)
        assert running == added_up(cases)


@given(writes)
def test_totals_are_what_going_through_every_case_gives(sequence):
    cases = {case_id: tally(attempts) for case_id, attempts in sequence}
    [run] = as_read([RunTally.of(cases)], SCALES)
    figures = totals(added_up(cases), SCALES, [], "")
    assert (figures.cases, figures.trials, figures.agent_errors) == (len(cases), run.trials, run.crashes)
    assert [evaluator.name for evaluator in figures.evaluators] == sorted(run.numbers)
    for evaluator in figures.evaluators:
        tallies = [
            c.by_evaluator[evaluator.name] for c in run.cases.values() if evaluator.name in c.by_evaluator
        ]
        counts = Counter(cases=len(tallies))
        for each in tallies:
            counts.update(
                {name: getattr(each, name) for name in ("results", "errors", "passes", "failures", "flaky")}
            )
        assert {name: getattr(evaluator, name) for name in counts} == counts
        values = [number for each in tallies for number in each.values]
        assert evaluator.mean == (pytest.approx(fmean(values), rel=1e-12, abs=0) if values else None)
