"""Fetches what a gate needs, and applies it."""

from contextlib import suppress

from evalshelf.client.clients import Client
from evalshelf.contracts import limits
from evalshelf.contracts.compare import Comparison
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.gate import Report
from evalshelf.contracts.runs import USUAL_BASELINES, Run
from evalshelf.rules.gate import Gate


def compare(client: Client, baseline: str, candidate: str, **scope: str | None) -> Comparison:
    return client.compare_eval_runs(
        baseline,
        candidate,
        kind="regression",
        limit=limits.MAX_PAGE_SIZE,
        agent=scope.get("agent"),
        set=scope.get("set"),
    )


def with_usual_baseline(client: Client, run: Run) -> Comparison | None:
    for alias in USUAL_BASELINES:
        with suppress(NotFound):
            return compare(client, alias, run.run_id)
    return None


def report(client: Client, run: Run, comparison: Comparison | None, gate: Gate) -> Report:
    problems = comparison.problems if comparison else client.list_run_problems(run.run_id).items
    # Unless the gate names a baseline, it must not depend on which run happened to come before.
    own = client.list_run_problems(run.run_id).items if comparison and not gate.on_verdict else problems
    checks = gate.checks(run, comparison, own)
    return Report(
        run_id=run.run_id,
        passed=all(check.passed for check in checks),
        checks=checks,
        verdict=comparison.verdict if comparison else None,
        counts=comparison.counts if comparison else None,
        problems=problems,
        url=client.url + (comparison or run).links["page"].href,
        run=run,
        comparison=comparison,
    )
