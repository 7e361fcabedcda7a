"""A run's figures, for each evaluator and in all."""

import math
from collections import Counter

from evalshelf.contracts.runs import EvaluatorSummary, RunTotals
from evalshelf.rules import statistics
from evalshelf.rules.tally import RunTally, Tally, mean_of
from evalshelf.rules.wording import plural

MAX_K = 20


def totals(run: RunTally, warnings: list[str]) -> RunTotals:
    evaluators = [
        _summary(name, [c.by_evaluator[name] for c in run.cases.values() if name in c.by_evaluator])
        for name in sorted(run.numbers)
    ]
    passes, failures = sum(e.passes for e in evaluators), sum(e.failures for e in evaluators)
    warnings = warnings + [
        f"{own.name} gave no verdict on {mute:,} of {plural(own.results, 'result')}. They were skipped, or"
        " have a label that says neither pass nor fail, and its rate leaves them out."
        for own in evaluators
        if own.pass_rate is not None and (mute := own.results - own.errors - own.passes - own.failures)
    ]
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
