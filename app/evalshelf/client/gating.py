"""Fetches what a gate needs, and applies it."""

from collections.abc import Iterator
from contextlib import suppress

from evalshelf.client.clients import Client
from evalshelf.client.reports import REGRESSIONS_SHOWN
from evalshelf.contracts import limits
from evalshelf.contracts.compare import DEFAULT_MARGIN, Comparison
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.gate import GateCheck, Report
from evalshelf.contracts.runs import USUAL_BASELINES, Run, Trial
from evalshelf.contracts.until_clear import NextTrials
from evalshelf.rules.common.wording import plural, shorten
from evalshelf.rules.compare.gate import Gate

_NO_GATE = Gate()


def compare(
    client: Client, baseline: str, candidate: str, *, gate: Gate = _NO_GATE, **scope: str | None
) -> Comparison:
    return client.compare_eval_runs(
        baseline,
        candidate,
        kind="regression",
        limit=limits.MAX_PAGE_SIZE,
        agent=scope.get("agent"),
        set=scope.get("set"),
        margin=gate.margin or DEFAULT_MARGIN,
        **gate.scaling,
    )


def with_usual_baseline(client: Client, run: Run, gate: Gate = _NO_GATE) -> Comparison | None:
    for alias in USUAL_BASELINES:
        with suppress(NotFound):
            return compare(client, alias, run.run_id, gate=gate)
    return None


def report(
    client: Client, run: Run, comparison: Comparison | None, gate: Gate, ended: NextTrials | None = None
) -> Report:
    """`ended` is the last word of a run until clear."""
    must_pass = []
    # A comparison may have read the run by another version of a judge than its own.
    has_versions = gate.conditions and any(len(evaluator.judge_versions) > 1 for evaluator in run.evaluators)
    if gate.must_pass or gate.scaling or has_versions:
        checked = client.check_eval_run(run.run_id, must_pass=gate.must_pass, **gate.scaling)
        run, must_pass = checked.run, checked.must_pass
    problems = comparison.problems if comparison else client.list_run_problems(run.run_id).items
    # Unless the gate names a baseline, it must not depend on which run happened to come before.
    gated = (
        client.list_run_problems(run.run_id).items
        if comparison and not gate.counts_verdict(comparison)
        else problems
    )
    checks = gate.checks(run, comparison, gated, must_pass)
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
        problems=problems,
        errors=list(_errors(client, run)),
        reasons={
            case.case_id: next(
                filter(None, map(_reason, client.list_trials(run.run_id, case_id=case.case_id).results)), ""
            )
            for case in (comparison.cases.results[:REGRESSIONS_SHOWN] if comparison else [])
        },
        url=client.url + (comparison or run).links["page"].href,
        run=run,
        comparison=comparison,
        until_clear=ended.outcome if ended else None,
    )


def _errors(client: Client, run: Run) -> Iterator[str]:
    counts = {"agent": run.agent_errors, "evaluator": sum(evaluator.errors for evaluator in run.evaluators)}
    for kind, count in counts.items():
        for trial in client.list_trials(run.run_id, show=f"{kind}_errors", limit=1).results if count else []:
            said = (f"{score.name}: {score.error}" for score in trial.scores if score.error)
            example = trial.agent_error if kind == "agent" else next(said)
            yield shorten(f"{plural(count, f'{kind} error')}, such as on {trial.case_id}: {example}", 400)


def _reason(trial: Trial) -> str | None:
    failed = (score.explanation for score in trial.scores if score.passed is False and not score.outranked)
    return trial.agent_error or next(filter(None, failed), None)
