"""Scores and trials that arrive as telemetry, before or after the spans that they are about."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.formats.otlp.evaluations import Report
from evalshelf.rules.common.windows import SECOND
from evalshelf.rules.runs.attribution import UNKNOWN, Attribution, on_span
from evalshelf.rules.runs.incoming import IncomingScore, IncomingTrial, Results, TrialKey
from evalshelf.rules.traces.nodes import Node
from evalshelf.rules.traces.span_tree import SpanTree
from evalshelf.services.runs.claims import RunClaim, attribution_of
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import runs, scores, spans, trials

QUIET = 10 * 60 * SECOND
_NEEDS_SCOPE = "a result with a run id needs a key with the scope evals:write"


async def record(writer: RunWriter, reports: Sequence[Report], trees: Mapping[str, SpanTree]) -> list[str]:
    """Returns one reason for each report that was refused."""
    refused, production = [], []
    by_claim: dict[RunClaim, list[Report]] = defaultdict(list)
    for sent in sorted(reports, key=lambda report: report.time):
        learnt = _attributed(sent.attribution, trees.get(sent.trace_id or ""), sent.span_id)
        report = sent._replace(attribution=learnt)
        if (at := report.placement) is None:
            production.append(report)
        elif writer.caller.may("evals:write"):
            by_claim[RunClaim(at.run_id, learnt, at.set, at.set_revision)].append(report)
        else:
            refused.append(_NEEDS_SCOPE)
    quiet_at = writer.now + QUIET
    by_run: dict[int, list[Report]] = defaultdict(list)
    # A run takes its set from its first result, so those that name one go first.
    for claim in sorted(by_claim, key=lambda claim: claim.set is None):
        try:
            by_run[(await writer.open_run(claim, quiet_at=quiet_at)).id] += by_claim[claim]
        except (Conflict, Invalid) as error:
            refused += [error.message] * len(by_claim[claim])
    if production:
        await writer.record_production(_scores(production))
    for run in await runs.with_ids(writer.tx, by_run):
        in_order = sorted(by_run[run.id], key=lambda report: report.time)
        await writer.record_telemetry(run, Results(_trials(in_order), _scores(in_order)), quiet_at)
    return refused


async def on_their_responses(writer: RunWriter, reports: Sequence[Report]) -> list[Report]:
    """A score that names only a model's response is put on that call, if its span has come."""
    named = {report.score.response_id for report in reports if report.score and report.score.response_id}
    known = await spans.of_responses(writer.tx, writer.caller.dataset_id, named)
    placed = []
    for report in reports:
        if report.score and (found := known.get(report.score.response_id or "")):
            score = replace(report.score, trace_id=found[0], span_id=None if report.placement else found[1])
            report = report._replace(trace_id=found[0], span_id=found[1], score=score)
        placed.append(report)
    return placed


async def attach_waiting(writer: RunWriter, arrived: Mapping[str, Mapping[str, Node]]) -> None:
    """The same for scores that came before these spans, which are stored by now."""
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    ids = {node.response_id for nodes in arrived.values() for node in nodes.values() if node.response_id}
    waiting = await scores.awaiting_spans(tx, dataset_id, ids)
    known = await spans.of_responses(tx, dataset_id, {score.response_id or "" for score in waiting})
    await writer.attach_scores([(s, *known[s.response_id]) for s in waiting if s.response_id in known])


async def catch_up(writer: RunWriter, trees: Mapping[str, SpanTree]) -> None:
    """What has come of these traces can name the agent of earlier scores, or show that a trial crashed."""
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    of_scores, of_runs = [], {}
    for score in await scores.of_traces(tx, dataset_id, trees):
        known = attribution_of(score)
        if (best := _attributed(known, trees[score.trace_id or ""], score.span_id)) != known:
            of_scores.append((score, best))
            of_runs[score.run_pk] = best
    await writer.attribute_scores(of_scores)
    touched = await trials.cases_with_traces(tx, dataset_id, trees)
    for run in await runs.with_ids(tx, touched):
        if run.id in of_runs:
            await writer.attribute_run(run, of_runs[run.id])
        await writer.recount(run, touched[run.id])


def _attributed(known: Attribution, tree: SpanTree | None, span_id: str | None) -> Attribution:
    """What the spans say now stands over what fewer of them said earlier."""
    seen = Attribution(UNKNOWN, UNKNOWN)
    for node in tree.owners(span_id) if tree else ():
        seen = seen.learning(on_span(node.agent, node.version))
    return seen.learning(known)


def _scores(reports: Iterable[Report]) -> list[IncomingScore]:
    return [replace(report.score, attribution=report.attribution) for report in reports if report.score]


def _trials(reports: Iterable[Report]) -> dict[TrialKey, IncomingTrial]:
    found: dict[TrialKey, IncomingTrial] = defaultdict(IncomingTrial)
    for report in reports:
        if at := report.placement:
            known, is_scored = found[at.key], report.score is not None and report.score.finding.error is None
            found[at.key] = IncomingTrial(
                report.trace_id or known.trace_id,
                answered=known.answered or is_scored,
                rerun=known.rerun or at.rerun,
            )
    return found
