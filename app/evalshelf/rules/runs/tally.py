"""How a run went, for each case and evaluator."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import Self

import msgspec

from evalshelf.contracts.runs import CaseResult, Outcome
from evalshelf.rules.common import statistics
from evalshelf.rules.scoring import unset
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale

# For each evaluator of a run, the value of a crashed trial; None if the evaluator gives no numbers.
CrashValues = Mapping[str, float | None]


# Tallies are stored as arrays, so a new field goes last and has a default.
class Tally(msgspec.Struct, array_like=True, gc=False):
    """One evaluator on one case."""

    results: int = 0
    passes: int = 0
    failures: int = 0
    errors: int = 0
    values: tuple[float, ...] = ()
    # Whether anything but a person scored it.
    by_machine: bool = False
    # What its verdicts rest on, in the bits of `unset`.
    grounds: int = 0
    # Where several spans of a trial are scored: one result a trial, as only those are independent.
    per_trial: "Tally | None" = None
    # How many of its results are a person's.
    by_people: int = 0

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

    def sample(self, sign: int) -> tuple[float, ...]:
        """A value for each trial. Labels alone stand for the ends of 0 to 1; `sign` says which is good."""
        values = self.values or (float(sign > 0),) * self.passes + (float(sign < 0),) * self.failures
        if not (values and self.per_trial):
            return values
        each = self.per_trial.sample(sign)
        # The case keeps its value, which weighs every score alike.
        shift = fmean(values) - fmean(each)
        return tuple(value + shift for value in each)

    def with_crashes(self, crashes: int, value: float | None) -> "Tally":
        values = self.values if value is None else self.values + (value,) * crashes
        return msgspec.structs.replace(
            self,
            results=self.results + crashes,
            failures=self.failures + crashes,
            values=values,
            per_trial=self.per_trial and self.per_trial.with_crashes(crashes, value),
        )

    def without_verdicts(self) -> "Tally":
        per_trial = self.per_trial and self.per_trial.without_verdicts()
        return msgspec.structs.replace(self, passes=0, failures=0, per_trial=per_trial)

    def without_numbers(self) -> "Tally":
        return msgspec.structs.replace(
            self, values=(), per_trial=self.per_trial and self.per_trial.without_numbers()
        )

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
    # They were chosen for having failed, so they count only for confirming this case.
    reruns: "CaseTally | None" = None

    @property
    def scored(self) -> bool:
        return bool(self.by_evaluator or self.crashes)

    @cached_property
    def passed(self) -> bool | None:
        verdicts = [tally.passed for tally in self.by_evaluator.values()]
        if 0 < self.crashes == self.trials or False in verdicts:
            return False
        return True if True in verdicts else None

    @property
    def fails(self) -> bool:
        return self.passed is False

    @property
    def passes(self) -> bool:
        return self.passed is True

    @property
    def flaky(self) -> bool:
        return any(tally.flaky for tally in self.by_evaluator.values())

    def verdicts(self, name: str) -> tuple[int, int]:
        """Its trials that passed and that have a verdict, with those of its reruns."""
        passes, verdicts = self.reruns.verdicts(name) if self.reruns else (0, 0)
        if tally := self.by_evaluator.get(name):
            tally = tally.per_trial or tally
            return passes + tally.passes, verdicts + tally.passes + tally.failures
        return passes, verdicts

    def as_read(self, values: CrashValues, unrated: Collection[str]) -> "CaseTally":
        """A crashed trial fails every evaluator of its run, at the worst value of the scale.

        An evaluator that lacks its threshold keeps its numbers, and loses its verdicts.
        """
        if not (self.crashes or self.reruns or unrated):
            return self
        tallies = dict(self.by_evaluator)
        for name, value in values.items() if self.crashes else ():
            tallies[name] = tallies.get(name, Tally()).with_crashes(self.crashes, value)
        for name in tallies.keys() & unrated:
            tallies[name] = tallies[name].without_verdicts()
        return CaseTally(
            self.trials, self.crashes, tallies, self.reruns and self.reruns.as_read(values, unrated)
        )

    def without(self, names: Collection[str]) -> "CaseTally":
        if not self.scored:
            return self
        tallies = {name: tally for name, tally in self.by_evaluator.items() if name not in names}
        return _StillScored(self.trials, self.crashes, tallies, self.reruns and self.reruns.without(names))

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


class _StillScored(CaseTally):
    """A comparison leaves some of its evaluators out, which does not make it a missing case."""

    @property
    def scored(self) -> bool:
        return True


@dataclass(frozen=True)
class RunTally:
    cases: Mapping[str, CaseTally]
    # Every evaluator of the run, with the numbers that it gave.
    numbers: Mapping[str, Collection[float]]
    # The evaluators that only people scored, as they do on a sample and not on every run.
    by_hand: frozenset[str]
    grounds: Mapping[str, int]

    @classmethod
    def of(cls, cases: Mapping[str, CaseTally]) -> Self:
        numbers: dict[str, list[float]] = defaultdict(list)
        grounds: dict[str, int] = defaultdict(int)
        by_machine = set()
        for case in {id(case): case for case in cases.values()}.values():
            for name, tally in case.by_evaluator.items():
                numbers[name] += tally.values
                grounds[name] |= tally.grounds
                if tally.by_machine:
                    by_machine.add(name)
        return cls(cases, dict(numbers), frozenset(numbers.keys() - by_machine), dict(grounds))

    def changed(
        self, change: Callable[[CaseTally], CaseTally], numbers: Mapping[str, Collection[float]]
    ) -> Self:
        """Cases that shared a tally still do."""
        new = {key: change(case) for key, case in {id(case): case for case in self.cases.values()}.items()}
        return replace(self, cases={key: new[id(case)] for key, case in self.cases.items()}, numbers=numbers)

    def without(self, names: Collection[str]) -> Self:
        numbers = {name: given for name, given in self.numbers.items() if name not in names}
        return self.changed(lambda case: case.without(names), numbers) if names else self

    @cached_property
    def trials(self) -> int:
        return sum(case.trials for case in self.cases.values())

    @cached_property
    def crashes(self) -> int:
        return sum(case.crashes for case in self.cases.values())


def unrated_in(runs: Iterable[RunTally], scales: Mapping[str, Scale]) -> set[str]:
    return {
        name
        for run in runs
        for name, grounds in run.grounds.items()
        if unset.lacks_threshold(scales.get(name, DEFAULT_SCALE), grounds)
    }


def as_read(runs: Sequence[RunTally], scales: Mapping[str, Scale]) -> list[RunTally]:
    """Runs that are compared give a crash the same value, and have verdicts from the same evaluators.

    One that did nothing but crash has no evaluators of its own, and fails those of the other.
    """
    unrated = unrated_in(runs, scales)
    affected = [
        bool(unrated or run.crashes or any(case.reruns for case in run.cases.values())) for run in runs
    ]
    if not any(affected):
        return list(runs)
    values: dict[str, float | None] = {}
    for name in {name for run in runs for name in run.numbers}:
        seen = [number for run in runs for number in run.numbers.get(name, ())]
        values[name] = scales.get(name, DEFAULT_SCALE).worst(seen) if seen else None

    def counted_in(run: RunTally) -> RunTally:
        numbers = run.numbers or dict.fromkeys(values if run.crashes else (), ())
        failed = {name: values[name] for name in sorted(numbers)}
        return run.changed(lambda case: case.as_read(failed, unrated), numbers)

    return [counted_in(run) if is_so else run for run, is_so in zip(runs, affected, strict=True)]


def mean_of(tallies: Iterable[Tally]) -> float | None:
    values = list(chain.from_iterable([tally.values for tally in tallies]))
    return fmean(values) if values else None
