"""Fetches what a gate needs, and applies it."""

from collections.abc import Iterator
from contextlib import suppress

from evalshelf.client.clients import Client
from evalshelf.client.reports import REGRESSIONS_SHOWN
from evalshelf.client.reports.parts import examples_of
from evalshelf.contracts import limits
from evalshelf.contracts.compare import DEFAULT_MARGIN, Comparison
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.gate import GateCheck, Report, RunCheck
from evalshelf.contracts.runs import USUAL_BASELINES, Run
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
        examples=REGRESSIONS_SHOWN,
        **gate.scaling,
    )


def with_usual_baseline(client: Client, run: Run, gate: Gate = _NO_GATE) -> Comparison | None:
    for alias in USUAL_BASELINES:
        with suppress(NotFound):
            return compare(client, alias, run.run_id, gate=gate)
    return None


def against(client: Client, run: Run, compare_to: str | None, gate: Gate) -> Comparison | None:
    if compare_to is None:
        return with_usual_baseline(client, run, gate)
    return compare(client, compare_to, run.run_id, gate=gate)


def report(
    client: Client,
    run: Run,
    comparison: Comparison | None,
    gate: Gate,
    ended: NextTrials | None = None,
    with_cases: bool = False,
) -> Report:
    """`ended` is the last word of a run until clear."""
    # A comparison has the costs of paired cases alone, and may go by another version of a judge.
    checked = RunCheck(run=run, must_pass=[])
    if gate.must_pass or gate.scaling or gate.conditions or with_cases or not comparison:
        checked = client.check_eval_run(
            run.run_id, must_pass=gate.must_pass, cases=with_cases, **gate.scaling
        )
    run = checked.run
    problems = comparison.problems if comparison else client.list_run_problems(run.run_id).items
    # Unless the gate names a baseline, it must not depend on which run happened to come before.
    gated = (
        client.list_run_problems(run.run_id).items
        if comparison and not gate.counts_verdict(comparison)
        else problems
    )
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
        problems=problems,
        errors=list(_errors(client, run)),
        reasons={
            one.case_id: one.candidate.agent_error or one.reason or ""
            for one in (examples_of(comparison) if comparison else ())
        },
        url=client.url + (comparison or run).links["page"].href,
        run=run,
        comparison=comparison,
        until_clear=ended.outcome if ended else None,
        cost=checked.cost,
        cases=checked.cases,
    )


def _errors(client: Client, run: Run) -> Iterator[str]:
    counts = {"agent": run.agent_errors, "evaluator": sum(evaluator.errors for evaluator in run.evaluators)}
    for kind, count in counts.items():
        for trial in client.list_trials(run.run_id, show=f"{kind}_errors", limit=1).results if count else []:
            said = (f"{score.name}: {score.error}" for score in trial.scores if score.error)
            example = trial.agent_error if kind == "agent" else next(said)
            yield shorten(f"{plural(count, f'{kind} error')}, such as on {trial.case_id}: {example}", 400)
