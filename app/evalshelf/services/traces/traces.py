"""Reading traces."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from evalshelf.contracts.base import Page, moment
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.scores import Score
from evalshelf.contracts.traces import Message, Span, Trace, TraceQuery, TraceSummary
from evalshelf.formats.conventions import messages_of
from evalshelf.formats.otlp.model import Event, Origin, RawSpan
from evalshelf.rules.common.access import Caller
from evalshelf.rules.traces.span_tree import Node
from evalshelf.services.runs.trials import ranked, score_contracts
from evalshelf.services.traces.lookup import load_content, load_trees
from evalshelf.store import scores, spans, traces
from evalshelf.store.database import Database, Tx
from evalshelf.store.spans import Details
from evalshelf.store.tables import TraceRow

_MS = 1e6


async def page(db: Database, caller: Caller, wanted: TraceQuery) -> Page[TraceSummary]:
    """Newest first."""
    caller.require("traces:read")
    if wanted.failing_evaluator is not None:
        caller.require("evals:read")
    async with db.read() as tx:
        count, rows = await traces.page(tx, caller.dataset_id, wanted)
        given = await _scores(tx, caller, [row.trace_id for row in rows])
    return Page(
        count=count, results=[TraceSummary(**_summary(row), scores=given[row.trace_id]) for row in rows]
    )


async def agents(db: Database, caller: Caller) -> list[str]:
    caller.require("traces:read")
    async with db.read() as tx:
        return await traces.agents(tx, caller.dataset_id)


async def get(db: Database, caller: Caller, trace_id: str) -> Trace:
    caller.require("traces:read")
    trace_id = trace_id.lower()
    async with db.read() as tx:
        row = (await traces.with_ids(tx, caller.dataset_id, [trace_id])).get(trace_id)
        if row is None:
            raise NotFound(f"The dataset {caller.dataset} has no spans of the trace {trace_id}.")
        tree = (await load_trees(tx, caller.dataset_id, [trace_id]))[trace_id]
        logged = (await load_content(tx, caller.dataset_id, [trace_id]))[trace_id]
        details = {
            span.span_id: span for span in await spans.details_of_trace(tx, caller.dataset_id, trace_id)
        }
        given = await _scores(tx, caller, [trace_id])
    listed = [
        _span(row, node, depth, details[node.span_id], logged[node.span_id]) for node, depth in tree.walk
    ]
    return Trace(**_summary(row), scores=given[trace_id], tools=row.tools, spans=listed)


async def _scores(tx: Tx, caller: Caller, trace_ids: Collection[str]) -> dict[str | None, list[Score]]:
    found = defaultdict(list)
    rows = await scores.of_traces(tx, caller.dataset_id, trace_ids if caller.may("evals:read") else [])
    for score in await score_contracts(tx, rows):
        found[score.trace_id].append(score)
    return defaultdict(list, {trace_id: ranked(given) for trace_id, given in found.items()})


def _summary(row: TraceRow) -> dict[str, Any]:
    copied = "trace_id name agent span_count input_tokens output_tokens agent_error input answer"
    times = {"started_at": moment(row.start_at), "duration_ms": (row.end_at - row.start_at) / _MS}
    return {name: getattr(row, name) for name in copied.split()} | times


def _span(trace: TraceRow, node: Node, depth: int, details: Details, logged: list[Event]) -> Span:
    events = [Event(*event) for event in details.events] + logged
    origin = Origin(details.resource, details.scope)
    raw = RawSpan(trace.trace_id, *node[:6], details.attributes, events, origin)
    return Span(
        span_id=node.span_id,
        parent_span_id=node.parent_id,
        name=node.name,
        role=node.role,
        depth=depth,
        offset_ms=(node.start - trace.start_at) / _MS,
        duration_ms=(node.end - node.start) / _MS,
        error=node.error,
        input_tokens=node.input_tokens,
        output_tokens=node.output_tokens,
        attributes=details.attributes,
        resource=details.resource,
        events=[{"name": event.name, "attributes": event.attributes} for event in events],
        messages=[Message(role=m.role, text=m.text, tool_calls=list(m.tool_calls)) for m in messages_of(raw)],
    )
