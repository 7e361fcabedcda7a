"""Fetches what a gate needs, and applies it."""

from contextlib import suppress

from evalshelf.client import reporting
from evalshelf.client.clients import Client
from evalshelf.client.reports import REGRESSIONS_SHOWN
from evalshelf.contracts import limits
from evalshelf.contracts.compare import DEFAULT_MARGIN, Comparison
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.gate import Report, RunCheck
from evalshelf.contracts.runs import USUAL_BASELINES, Run
from evalshelf.contracts.until_clear import NextTrials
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
    # Unless the gate names a baseline, it must not depend on which run happened to come before.
    is_gated = comparison and gate.counts_verdict(comparison)
    return reporting.assemble(
        checked,
        comparison,
        gate,
        comparison.problems if comparison and is_gated else client.list_run_problems(run.run_id).items,
        lambda kind: client.list_trials(run.run_id, show=f"{kind}_errors", limit=1).results,
        client.url + (comparison or run).links["page"].href,
        ended,
    )
