"""A run's running sums. A case can be added or taken out without reading the others."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import msgspec

from evalshelf.rules.costs.usage import Usage, Use, summed
from evalshelf.rules.runs.scorers import Scorers
from evalshelf.rules.runs.tally import CaseTally, CrashValues, Tally
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale


class Verdicts(NamedTuple):
    """How one case's trials went on one evaluator."""

    passes: int
    failures: int
    crashes: int


class CaseUsage(NamedTuple):
    """Of those trials of one case that have any."""

    usage: Usage
    trials: int

    @classmethod
    def of(cls, trials: Sequence[Usage]) -> "CaseUsage":
        return cls(summed([use for usage in trials for use in usage]), len(trials))


# Sums are stored as JSON objects. A migration that changes their meaning sets them to null.
class EvaluatorSums(msgspec.Struct, frozen=True):
    """Crashed trials are only in `cases`."""

    # How many cases went each way. That is short, and gives rates, flakiness and pass^k.
    cases: tuple[tuple[Verdicts, int], ...] = ()
    results: int = 0
    errors: int = 0
    # How many cases have their verdicts on each of the grounds of `unset`.
    cases_by_grounds: dict[int, int] = {}
    numbers: int = 0
    # The numbers' sum without rounding, so that taking one out leaves no trace of it.
    exact_sum: tuple[float, ...] = ()
    # The value of a crashed trial, and how many of the numbers are as bad.
    worst: float | None = None
    at_worst: int = 0

    @property
    def grounds(self) -> int:
        return reduce(or_, self.cases_by_grounds, 0)


class RunSums(msgspec.Struct, frozen=True):
    reruns: int = 0
    cases_by_trials: dict[int, int] = {}
    # How many cases have each number of crashed trials, none included.
    cases_by_crashes: dict[int, int] = {}
    evaluators: dict[str, EvaluatorSums] = {}
    # The cases that the run's revision of its set lacks, and the first of their ids.
    unknown_cases: int = 0
    first_unknown: str | None = None
    # The cases of that revision; 0 if the set is not a stored one.
    expected_cases: int = 0
    # How many of those have a score or a crash.
    covered_cases: int = 0
    # The first cases with another number of trials than the usual, and that number.
    uneven: tuple[tuple[str, int], ...] = ()
    scorers: Scorers = ()
    # Of the trials that have any, reruns included, and how many those are.
    usage: tuple[Use, ...] = ()
    metered: int = 0

    @property
    def whole_usage(self) -> Usage:
        """With the trials that report none, unless all do."""
        trials = self.reruns + sum(each * count for each, count in self.cases_by_trials.items())
        return summed([*self.usage, Use(calls=trials - self.metered)]) if self.metered else ()

    @property
    def crash_values(self) -> CrashValues:
        return {name: sums.worst for name, sums in self.evaluators.items()}


class WorstIsGone(Exception):
    """The last number beyond its scale's bad end was taken out. Only all cases can tell the next worst."""


def changed(sums: RunSums, cases: Iterable[tuple[CaseTally, int]], scales: Mapping[str, Scale]) -> RunSums:
    """Each tally comes with how many more cases have it; fewer, if that is negative."""
    reruns, by_trials, by_crashes = sums.reruns, Counter(sums.cases_by_trials), Counter(sums.cases_by_crashes)
    by_evaluator = defaultdict(list)
    for case, more in cases:
        reruns += case.reruns.trials * more if case.reruns else 0
        if case.trials:
            by_trials[case.trials] += more
            by_crashes[case.crashes] += more
        for name, tally in case.by_evaluator.items():
            by_evaluator[name].append((tally, case.crashes, more))
    evaluators = sums.evaluators | {
        name: _changed(sums.evaluators.get(name, EvaluatorSums()), tallies, scales.get(name, DEFAULT_SCALE))
        for name, tallies in by_evaluator.items()
    }
    return msgspec.structs.replace(
        sums,
        reruns=reruns,
        cases_by_trials=dict(+by_trials),
        cases_by_crashes=dict(+by_crashes),
        evaluators={name: evaluators[name] for name in sorted(evaluators) if evaluators[name].cases},
    )


def emptied(sums: RunSums) -> RunSums:
    """Ready to take every case again."""
    return msgspec.structs.replace(sums, reruns=0, cases_by_trials={}, cases_by_crashes={}, evaluators={})


def grouped(counted: Collection[CaseTally], sign: int = 1) -> list[tuple[CaseTally, int]]:
    """Cases with the same results share one tally, which is then added once."""
    distinct = {id(case): case for case in counted}
    return [(distinct[key], sign * count) for key, count in Counter(map(id, counted)).items()]


def with_usage(sums: RunSums, came: Collection[CaseUsage], left: Collection[CaseUsage]) -> RunSums:
    added, removed = ([use for case in cases for use in case.usage] for cases in (came, left))
    metered = sums.metered + sum(case.trials for case in came) - sum(case.trials for case in left)
    return msgspec.structs.replace(sums, usage=summed([*sums.usage, *added], removed), metered=metered)


def with_unknown(sums: RunSums, came: Collection[str], left: Collection[str]) -> RunSums:
    """A case leaves a run only when all its trials turn out to be reruns."""
    first = min(filter(None, [sums.first_unknown, *came]), default=None)
    count = sums.unknown_cases + len(came) - len(left)
    return msgspec.structs.replace(sums, unknown_cases=count, first_unknown=first if count else None)


def _changed(sums: EvaluatorSums, tallies: Iterable[tuple[Tally, int, int]], scale: Scale) -> EvaluatorSums:
    cases: Counter[tuple[int, int, int]] = Counter(dict(sums.cases))
    results, errors, by_grounds = sums.results, sums.errors, Counter(sums.cases_by_grounds)
    added: list[float] = []
    removed: list[float] = []
    for tally, crashes, more in tallies:
        cases[tally.passes, tally.failures, crashes] += more
        results += tally.results * more
        errors += tally.errors * more
        by_grounds[tally.grounds] += more
        (added if more > 0 else removed).extend(tally.values * abs(more))
    numbers = sums.numbers + len(added) - len(removed)
    worst = scale.worst(added if sums.worst is None else [sums.worst, *added])
    at_worst = (sums.at_worst if worst == sums.worst else 0) + added.count(worst) - removed.count(worst)
    if numbers and not at_worst and worst != scale.worst(()):
        raise WorstIsGone
    return EvaluatorSums(
        cases=tuple((Verdicts(*verdicts), count) for verdicts, count in sorted((+cases).items())),
        results=results,
        errors=errors,
        cases_by_grounds=dict(+by_grounds),
        numbers=numbers,
        exact_sum=_exact_sum([*sums.exact_sum, *added, *(-number for number in removed)]),
        worst=worst if numbers else None,
        at_worst=at_worst,
    )


def _exact_sum(numbers: Sequence[float]) -> tuple[float, ...]:
    """The rounded sum, then what rounding lost, and so on: an expansion, as in Shewchuk (1997)."""
    parts: list[float] = []
    while rest := math.fsum([*numbers, *(-part for part in parts)]):
        parts.append(rest)
    return tuple(parts)
