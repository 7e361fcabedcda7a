"""Scores and trials that arrive as telemetry, before or after the spans that they are about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.formats.otlp.evaluations import Report
from evalshelf.rules import attribution
from evalshelf.rules.access import Caller
from evalshelf.rules.attribution import Claim
from evalshelf.rules.passing import Scale
from evalshelf.rules.revisions import digest
from evalshelf.rules.span_tree import SpanTree
from evalshelf.rules.windows import SECOND
from evalshelf.services import recording, tallies
from evalshelf.services.recording import RunClaim, TrialKey, TrialNews
from evalshelf.store import evaluators, runs, scores, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow

QUIET = 10 * 60 * SECOND
_NEEDS_SCOPE = "a result with a run id needs a key with the scope evals:write"


async def record(
    tx: Tx, caller: Caller, now: int, reports: Sequence[Report], trees: Mapping[str, SpanTree]
) -> list[str]:
    """Returns one reason for each report that was refused."""
    if not reports:
        return []
    scales = await evaluators.scales(tx, caller.dataset_id)
    defaults = recording.score_defaults(caller, now)
    refused, production = [], []
    by_claim: dict[RunClaim, list[Report]] = defaultdict(list)
    for report in sorted(reports, key=lambda report: report.time):
        tree = trees.get(report.trace_id or "")
        report.agent, report.version = _attributed(report.agent, report.version, tree, report.span_id)
        if (at := report.placement) is None:
            production.append(report)
        elif caller.may("evals:write"):
            by_claim[RunClaim(at.run_id, report.agent, report.version, at.set, at.set_revision)].append(
                report
            )
        else:
            refused.append(_NEEDS_SCOPE)
    by_run: dict[int, list[Report]] = defaultdict(list)
    # A run takes its set from its first result, so those that name one go first.
    for claim in sorted(by_claim, key=lambda claim: claim.set is None):
        try:
            by_run[(await recording.open_run(tx, caller, now, claim, now + QUIET)).id] += by_claim[claim]
        except (Conflict, Invalid) as error:
            refused += [error.message] * len(by_claim[claim])
    await scores.add_in_production(tx, _rows(production, defaults, scales))
    for run in await runs.with_ids(tx, by_run):
        own = sorted(by_run[run.id], key=lambda report: report.time)
        await _record_in_run(tx, now, run, own, _rows(own, defaults | {"run_pk": run.id}, scales))
    names = {r.judged.name for kept in (production, *by_run.values()) for r in kept if r.judged}
    await evaluators.register(tx, caller.dataset_id, names - scales.keys())
    return refused


async def catch_up(tx: Tx, caller: Caller, trees: Mapping[str, SpanTree]) -> None:
    """What has come of these traces can name the agent of earlier scores, or show that a trial crashed."""
    learnt, of_runs = [], {}
    for score in await scores.of_traces(tx, caller.dataset_id, trees):
        known = recording.claims_of(score)
        if (best := _attributed(*known, trees[score.trace_id or ""], score.span_id)) != known:
            learnt.append({"score_id": score.id, **recording.claim_columns(*best)})
            of_runs[score.run_pk] = best
    await scores.reattribute(tx, learnt)
    for run in await runs.with_ids(tx, await trials.runs_with_traces(tx, caller.dataset_id, trees)):
        if run.id in of_runs:
            run = await recording.learn(tx, run, *of_runs[run.id])
        await tallies.rebuild(tx, run)


def _attributed(
    agent: Claim, version: Claim, tree: SpanTree | None, span_id: str | None
) -> tuple[Claim, Claim]:
    for node in filter(None, [tree.nodes.get(span_id or ""), tree.main_agent()] if tree else []):
        agent, version = (
            attribution.with_span(agent, node.agent),
            attribution.with_span(version, node.version),
        )
    return agent, version


def _rows(
    reports: Sequence[Report], defaults: dict[str, Any], scales: Mapping[str, Scale]
) -> list[dict[str, Any]]:
    rows = []
    for report in reports:
        if judged := report.judged:
            row = defaults | recording.score_columns(judged, report.trace_id, report.span_id, scales)
            row |= recording.claim_columns(report.agent, report.version)
            row["created_at"] = report.time or defaults["created_at"]
            row["digest"] = digest([report.trace_id, report.span_id, *astuple(judged)])
            if at := report.placement:
                row |= {"case_id": at.case_id, "trial": at.trial}
            rows.append(row)
    return rows


async def _record_in_run(
    tx: Tx, now: int, run: RunRow, reports: Sequence[Report], rows: list[dict[str, Any]]
) -> None:
    new_scores = await scores.put_if_newer(tx, recording.last_of_each(rows))
    news: dict[TrialKey, TrialNews] = defaultdict(TrialNews)
    for report in reports:
        if at := report.placement:
            trial = news[at.case_id, at.trial]
            trial.trace_id = report.trace_id or trial.trace_id
            trial.answered |= new_scores and report.judged is not None and report.judged.error is None
    # A resend changes nothing, not even when the run counts as completed.
    if await recording.put_trials(tx, run, news) or new_scores:
        await tallies.rebuild(tx, run, quiet_at=run.quiet_at and now + QUIET)
