"""Applies a gate to what is known of a run, and makes its report."""

from collections.abc import Callable, Iterator, Sequence

from evalshelf.client.reports.parts import examples_of
from evalshelf.contracts.compare import Comparison, Problem
from evalshelf.contracts.gate import GateCheck, Report, RunCheck
from evalshelf.contracts.runs import Run, Trial
from evalshelf.contracts.until_clear import NextTrials
from evalshelf.rules.common.wording import plural, shorten
from evalshelf.rules.compare.gate import Gate

# Takes "agent" or "evaluator", and gives the first trial with such an error.
FirstWithError = Callable[[str], Sequence[Trial]]


def assemble(
    checked: RunCheck,
    comparison: Comparison | None,
    gate: Gate,
    gated: list[Problem],
    first_with_error: FirstWithError,
    url: str = "",
    ended: NextTrials | None = None,
) -> Report:
    """`gated` are the problems that count for the gate."""
    run = checked.run
    checks = gate.checks(run, comparison, gated, checked.must_pass, checked.cost)
    if ended:
        checks.append(
            GateCheck(name="until clear", passed=ended.outcome == "within_margin", message=ended.message)
        )
    return Report(
        run_id=run.run_id,
        passed=all(check.passed for check in checks),
        checks=checks,
        verdict=comparison.verdict if comparison else None,
        counts=comparison.counts if comparison else None,
        problems=comparison.problems if comparison else gated,
        errors=list(_errors(run, first_with_error)),
        reasons={
            one.case_id: one.candidate.agent_error or one.reason or ""
            for one in (examples_of(comparison) if comparison else ())
        },
        url=url,
        run=run,
        comparison=comparison,
        until_clear=ended.outcome if ended else None,
        cost=checked.cost,
        cases=checked.cases,
    )


def _errors(run: Run, first_with_error: FirstWithError) -> Iterator[str]:
    counts = {"agent": run.agent_errors, "evaluator": sum(evaluator.errors for evaluator in run.evaluators)}
    for kind, count in counts.items():
        for trial in first_with_error(kind) if count else []:
            said = (f"{score.name}: {score.error}" for score in trial.scores if score.error)
            example = trial.agent_error if kind == "agent" else next(said)
            yield shorten(f"{plural(count, f'{kind} error')}, such as on {trial.case_id}: {example}", 400)
