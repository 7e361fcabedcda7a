"""Adds a run's trials and scores up, per case and evaluator."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from evalshelf.contracts.runs import CaseResult, EvaluatorSummary, Outcome, RunTotals
from evalshelf.rules import statistics
from evalshelf.rules.passing import DEFAULT_SCALE, Scale

# Case id, trial number, whether the agent crashed.
TrialFact = tuple[str, int, bool]
# Case id, trial number, evaluator, value, verdict, whether it is an evaluator error, source.
ScoreFact = tuple[str, int, str, float | None, bool | None, bool, str]

SOURCE_RANK = {"harness": 0, "judge": 1, "human": 2}
MAX_K = 20


@dataclass(slots=True)
class Tally:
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


@dataclass(slots=True)
class CaseTally:
    trials: int = 0
    crashes: int = 0
    by_evaluator: dict[str, Tally] = field(default_factory=dict)

    @property
    def scored(self) -> bool:
        return bool(self.by_evaluator or self.crashes)

    @property
    def fails(self) -> bool:
        return self.crashes == self.trials or any(t.passed is False for t in self.by_evaluator.values())

    @property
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


def outranking(scores: Sequence[ScoreFact]) -> Sequence[ScoreFact]:
    """On one trial and name, a person outranks a judge and a judge the harness."""
    if len({score[6] for score in scores}) < 2:
        return scores
    best: dict[tuple[str, int, str], int] = {}
    for score in scores:
        best[score[:3]] = max(best.get(score[:3], 0), SOURCE_RANK[score[6]])
    return [score for score in scores if SOURCE_RANK[score[6]] == best[score[:3]]]


def count_scores(trials: Iterable[TrialFact], scores: Sequence[ScoreFact]) -> RunTally:
    """Leaves crashed trials out; `count_crashes` adds them once the scales are known."""
    cases: dict[str, CaseTally] = {}
    crashed = set()
    for case_id, number, has_crashed in trials:
        case = cases.get(case_id) or cases.setdefault(case_id, CaseTally())
        case.trials += 1
        if has_crashed:
            case.crashes += 1
            crashed.add((case_id, number))
    sources = {(score[2], score[6]) for score in scores}
    numbers: dict[str, set[float]] = {name: set() for name, _ in sources}
    for case_id, number, name, value, passed, is_error, _ in outranking(scores):
        if crashed and (case_id, number) in crashed:
            continue
        tallies = cases[case_id].by_evaluator
        tally = tallies.get(name) or tallies.setdefault(name, Tally())
        tally.results += 1
        if is_error:
            tally.errors += 1
            continue
        if value is not None:
            tally.values += (value,)
            numbers[name].add(value)
        if passed:
            tally.passes += 1
        elif passed is not None:
            tally.failures += 1
    automatic = {name for name, source in sources if source != "human"}
    return RunTally(cases, numbers, frozenset(numbers.keys() - automatic))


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
        for case in run.cases.values():
            for name in run.numbers if case.crashes else ():
                tally = case.by_evaluator.setdefault(name, Tally())
                tally.results += case.crashes
                tally.failures += case.crashes
                tally.values += worst[name] * case.crashes


def mean_of(tallies: Iterable[Tally]) -> float | None:
    values = [value for tally in tallies for value in tally.values]
    return fmean(values) if values else None


def totals(run: RunTally, warnings: list[str]) -> RunTotals:
    evaluators = [
        _summary(name, [c.by_evaluator[name] for c in run.cases.values() if name in c.by_evaluator])
        for name in sorted(run.numbers)
    ]
    passes, failures = sum(e.passes for e in evaluators), sum(e.failures for e in evaluators)
    if not evaluators:
        failures = run.crashes
    return RunTotals(
        cases=len(run.cases),
        trials=run.trials,
        agent_errors=run.crashes,
        passes=passes,
        failures=failures,
        pass_rate=statistics.share(passes, failures),
        warnings=warnings,
        evaluators=evaluators,
    )


def _summary(name: str, tallies: list[Tally]) -> EvaluatorSummary:
    shapes = Counter((t.passes, t.passes + t.failures) for t in tallies if t.passes or t.failures)
    judged = shapes.total()
    passes, failures = sum(t.passes for t in tallies), sum(t.failures for t in tallies)
    rate = statistics.share(passes, failures)
    # Only the k that every case has trials for: the others would describe a subset of the cases.
    ks = range(1, min(MAX_K, *(n for _, n in shapes)) + 1) if shapes else range(0)
    hat, at = (
        {str(k): math.fsum(formula(c, n, k) * times for (c, n), times in shapes.items()) / judged for k in ks}
        for formula in (statistics.pass_hat_k, statistics.pass_at_k)
    )
    return EvaluatorSummary(
        name=name,
        results=sum(t.results for t in tallies),
        errors=sum(t.errors for t in tallies),
        passes=passes,
        failures=failures,
        cases=len(tallies),
        mean=mean_of(tallies),
        pass_rate=rate,
        # Trials of one case are alike, so the interval counts cases.
        interval=None if rate is None else statistics.wilson(rate, judged),
        flaky=sum(t.flaky for t in tallies),
        pass_hat_k=hat,
        pass_at_k=at,
    )
