"""A run's figures, for each evaluator and in all, from its sums."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction

from evalshelf.contracts.runs import EvaluatorSummary, Run, RunTotals
from evalshelf.rules.common import statistics
from evalshelf.rules.common.wording import plural
from evalshelf.rules.runs import evenness, scorers
from evalshelf.rules.runs.sums import EvaluatorSums, RunSums
from evalshelf.rules.scoring import unset
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale

MAX_K = 20
_NO_RATES: dict[str, object] = {"pass_rate": None, "interval": None, "pass_hat_k": {}, "pass_at_k": {}}
_NO_VERDICTS = _NO_RATES | dict.fromkeys(["passes", "failures", "flaky"], 0)


def totals(
    run: RunSums, scales: Mapping[str, Scale], file_warnings: Sequence[str], revision: str
) -> RunTotals:
    """`revision` names what the run replayed, as in "Revision 3 of core"."""
    crashes = sum(each * cases for each, cases in run.cases_by_crashes.items())
    trials = sum(each * count for each, count in run.cases_by_trials.items())
    # Where no answer has a verdict, a rate would be that of the crashes alone: 0%, however few they are.
    only_crashed = crashes == trials
    evaluators, lacking = [], []
    for name, sums in run.evaluators.items():
        summary, scale = _summary(name, sums, run.cases_by_crashes, crashes), scales.get(name, DEFAULT_SCALE)
        is_unrated = unset.lacks_threshold(scale, sums.grounds)
        is_decided = only_crashed or any(verdicts.passes or verdicts.failures for verdicts, _ in sums.cases)
        summary.judge_version = scorers.standing(run.scorers, name) or None
        summary.judge_versions = sorted(scorers.versions(run.scorers, name) - {scorers.NO_JUDGE})
        lacks = _NO_VERDICTS if is_unrated else {} if is_decided else _NO_RATES
        evaluators.append(summary.model_copy(update=lacks))
        is_undirected = bool(sums.grounds) and unset.doubts_direction(name, scale)
        lacking += unset.describe(name, is_unrated, is_undirected, summary.mean)
    cases, expected = sum(run.cases_by_trials.values()), run.expected_cases
    # Once a run has scores, a case with only an output is as much outside its rates as an absent one.
    missing = expected and expected - (run.covered_cases if evaluators else cases - run.unknown_cases)
    passes = sum(e.passes for e in evaluators)
    failures = sum(e.failures for e in evaluators) if evaluators else crashes
    has_rate = only_crashed or any(e.pass_rate is not None for e in evaluators)
    return RunTotals(
        cases=cases,
        missing_cases=missing,
        coverage=f"{expected - missing:,} of {plural(expected, 'case')}" if missing else None,
        trials=trials,
        reruns=run.reruns,
        agent_errors=crashes,
        passes=passes,
        failures=failures,
        pass_rate=statistics.share(passes, failures) if has_rate else None,
        warnings=[*file_warnings, *(one.message for one in lacking), *_warnings(run, evaluators, revision)],
        evaluators=evaluators,
        unset=lacking,
    )


def _summary(
    name: str, sums: EvaluatorSums, cases_by_crashes: Mapping[int, int], crashes: int
) -> EvaluatorSummary:
    # Cases by their passes and failures. A crashed trial is a failure, also where the evaluator is silent.
    outcomes: Counter[tuple[int, int]] = Counter()
    unscored = Counter(cases_by_crashes)
    for verdicts, cases in sums.cases:
        outcomes[verdicts.passes, verdicts.failures + verdicts.crashes] += cases
        unscored[verdicts.crashes] -= cases
    outcomes += Counter({(0, each): cases for each, cases in unscored.items() if each})
    decided = Counter({(passes, passes + failures): n for (passes, failures), n in outcomes.items()})
    del decided[0, 0]
    passes = sum(passes * cases for (passes, _), cases in outcomes.items())
    failures = sum(failures * cases for (_, failures), cases in outcomes.items())
    rate = statistics.share(passes, failures)
    # Only the k that every case has trials for: the others would describe a subset of the cases.
    ks = range(1, min(MAX_K, *(n for _, n in decided)) + 1) if decided else range(0)
    hat, at = (
        {
            str(k): math.fsum(formula(c, n, k) * cases for (c, n), cases in decided.items()) / decided.total()
            for k in ks
        }
        for formula in (statistics.pass_hat_k, statistics.pass_at_k)
    )
    return EvaluatorSummary(
        name=name,
        results=sums.results + crashes,
        errors=sums.errors,
        passes=passes,
        failures=failures,
        cases=outcomes.total(),
        mean=_mean(sums, crashes),
        pass_rate=rate,
        # Trials of one case are alike, so the interval counts cases.
        interval=None if rate is None else statistics.wilson(rate, decided.total()),
        flaky=sum(cases for outcome, cases in outcomes.items() if all(outcome)),
        pass_hat_k=hat,
        pass_at_k=at,
    )


def _mean(sums: EvaluatorSums, crashes: int) -> float | None:
    if sums.worst is None:
        return None
    return float(sum(map(Fraction, sums.exact_sum), Fraction(sums.worst) * crashes)) / (
        sums.numbers + crashes
    )


def _warnings(run: RunSums, evaluators: Sequence[EvaluatorSummary], revision: str) -> list[str]:
    warnings = evenness.warnings(run.cases_by_trials, run.uneven)
    if run.unknown_cases:
        warnings.append(
            f"{revision} lacks {plural(run.unknown_cases, 'case')} of this run,"
            f" such as {run.first_unknown!r}."
        )
    return warnings + [
        f"{e.name} gave no verdict on {undecided:,} of {plural(e.results, 'result')}. They were skipped, or"
        " have a label that says neither pass nor fail, and its rate leaves them out."
        for e in evaluators
        # Numbers that only lack a threshold have a warning of their own.
        if e.pass_rate is not None or e.mean is None
        if (undecided := e.results - e.errors - e.passes - e.failures)
    ]


def extent(run: Run) -> str:
    return f"{plural(run.trials, 'trial')} of {run.coverage or plural(run.cases, 'case')}"
