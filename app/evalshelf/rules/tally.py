"""Adds a run's trials and scores up, per case and evaluator."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import msgspec

from evalshelf.contracts.runs import CaseResult, Outcome
from evalshelf.rules import statistics
from evalshelf.rules.passing import DEFAULT_SCALE, Scale

# Case id, trial number, whether the agent crashed.
TrialFact = tuple[str, int, bool]
# Case id, trial number, evaluator, value, verdict, whether it is an evaluator error, source.
ScoreFact = tuple[str, int, str, float | None, bool | None, bool, str]

SOURCE_RANK = {"harness": 0, "judge": 1, "human": 2}


# Tallies are stored as arrays, so a new field goes last and has a default.
class Tally(msgspec.Struct, array_like=True, gc=False):
    """One evaluator on one case. A crashed trial is among the failures and any numeric values."""

    results: int = 0
    passes: int = 0
    failures: int = 0
    errors: int = 0
    values: tuple[float, ...] = ()

    @property
    def passed(self) -> bool | None:
        return self.passes >= self.failures if self.passes or self.failures else None

    @property
    def flaky(self) -> bool:
        return self.passes > 0 and self.failures > 0

    @property
    def value(self) -> float | None:
        if self.values:
            return math.fsum(self.values) / len(self.values)
        return statistics.share(self.passes, self.failures)

    def outcome(self) -> Outcome:
        return Outcome(
            passed=self.passed,
            value=self.value,
            passes=self.passes,
            failures=self.failures,
            errors=self.errors,
        )


class CaseTally(msgspec.Struct, array_like=True, dict=True):
    """Never changed, since cases with the same results share one: most of the work is then done once."""

    trials: int = 0
    crashes: int = 0
    by_evaluator: dict[str, Tally] = msgspec.field(default_factory=dict)

    @cached_property
    def scored(self) -> bool:
        return bool(self.by_evaluator or self.crashes)

    @cached_property
    def fails(self) -> bool:
        return self.crashes == self.trials or any(t.passed is False for t in self.by_evaluator.values())

    @cached_property
    def passes(self) -> bool:
        return not self.fails and any(tally.passed for tally in self.by_evaluator.values())

    @property
    def flaky(self) -> bool:
        return any(tally.flaky for tally in self.by_evaluator.values())

    def result(self) -> CaseResult:
        verdicts = [tally.passed for tally in self.by_evaluator.values()]
        return CaseResult(
            trials=self.trials,
            agent_errors=self.crashes,
            passing=verdicts.count(True),
            failing=verdicts.count(False),
            flaky=self.flaky,
            evaluators={name: tally.outcome() for name, tally in sorted(self.by_evaluator.items())},
        )


@dataclass
class RunTally:
    cases: dict[str, CaseTally]
    # Every evaluator of the run, with the numbers that it gave.
    numbers: dict[str, set[float]]
    # The evaluators that only people scored, as they do on a sample and not on every run.
    by_hand: frozenset[str] = frozenset()

    @property
    def trials(self) -> int:
        return sum(case.trials for case in self.cases.values())

    @property
    def crashes(self) -> int:
        return sum(case.crashes for case in self.cases.values())

    def pack(self) -> str:
        shapes = {id(case): case for case in self.cases.values()}
        places = {key: place for place, key in enumerate(shapes)}
        cases = {case_id: places[id(case)] for case_id, case in self.cases.items()}
        return msgspec.json.encode((list(shapes.values()), cases, self.numbers, self.by_hand)).decode()

    @classmethod
    def unpack(cls, packed: str) -> Self:
        shapes, cases, numbers, by_hand = _PACKED.decode(packed)
        return cls({case_id: shapes[place] for case_id, place in cases.items()}, numbers, by_hand)


_PACKED = msgspec.json.Decoder(tuple[list[CaseTally], dict[str, int], dict[str, set[float]], frozenset[str]])


def count_scores(trials: Iterable[TrialFact], scores: Iterable[ScoreFact]) -> RunTally:
    """Leaves crashed trials out; `count_crashes` adds them once the scales are known."""
    attempts: dict[str, list[Any]] = defaultdict(list)
    given: dict[str, list[Any]] = defaultdict(list)
    for trial in trials:
        attempts[trial[0]].append(trial[1:])
    for score in scores:
        given[score[0]].append(score[1:])
    shapes: dict[Any, CaseTally] = {}
    cases = {}
    for case_id, own in attempts.items():
        shape = tuple(own), tuple(given[case_id])
        cases[case_id] = shapes.get(shape) or shapes.setdefault(shape, _count_case(*shape))
    sources = {(score[1], score[5]) for _, own in shapes for score in own}
    numbers: dict[str, set[float]] = {name: set() for name, _ in sources}
    for case in shapes.values():
        for name, tally in case.by_evaluator.items():
            numbers[name].update(tally.values)
    automatic = {name for name, source in sources if source != "human"}
    return RunTally(cases, numbers, frozenset(numbers.keys() - automatic))


def _count_case(trials: Sequence[Any], scores: Sequence[Any]) -> CaseTally:
    """Takes facts without their case id."""
    crashed = {number for number, has_crashed in trials if has_crashed}
    tallies: dict[str, Tally] = {}
    for number, name, value, passed, is_error, _ in _outranking(scores):
        if number in crashed:
            continue
        tally = tallies.get(name) or tallies.setdefault(name, Tally())
        tally.results += 1
        if is_error:
            tally.errors += 1
            continue
        if value is not None:
            tally.values += (value,)
        if passed:
            tally.passes += 1
        elif passed is not None:
            tally.failures += 1
    return CaseTally(len(trials), len(crashed), tallies)


def _outranking(scores: Sequence[Any]) -> Sequence[Any]:
    """On one trial and name, a person outranks a judge and a judge the harness."""
    if len({score[5] for score in scores}) < 2:
        return scores
    best: dict[tuple[int, str], int] = {}
    for score in scores:
        best[score[:2]] = max(best.get(score[:2], 0), SOURCE_RANK[score[5]])
    return [score for score in scores if SOURCE_RANK[score[5]] == best[score[:2]]]


def count_crashes(runs: Sequence[RunTally], scales: Mapping[str, Scale]) -> None:
    """A crashed trial fails every evaluator of its run, at the worst value of the scale.

    Runs that are compared share that value. One that did nothing but crash has no evaluators of
    its own, and fails those of the other.
    """
    seen: dict[str, set[float]] = {}
    for run in runs:
        for name, numbers in run.numbers.items():
            seen.setdefault(name, set()).update(numbers)
    worst = {name: (scales.get(name, DEFAULT_SCALE).worst(n),) if n else () for name, n in seen.items()}
    for run in runs:
        if not run.numbers and run.crashes:
            run.numbers = {name: set() for name in seen}
        for case_id, case in run.cases.items():
            if n := case.crashes:
                tallies = {}
                for name in run.numbers:
                    old = case.by_evaluator.get(name, Tally())
                    values = old.values + worst[name] * n
                    tallies[name] = Tally(old.results + n, old.passes, old.failures + n, old.errors, values)
                run.cases[case_id] = CaseTally(case.trials, n, tallies)


def mean_of(tallies: Iterable[Tally]) -> float | None:
    values = [value for tally in tallies for value in tally.values]
    return fmean(values) if values else None
