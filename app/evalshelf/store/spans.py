"""Spans, and the content that came beside them in log records."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import exists, false, literal, select, tuple_

from evalshelf.contracts.traces import AGENT_OPERATION
from evalshelf.rules.traces.span_tree import Node
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.scores import counts_among
from evalshelf.store.tables import ContentRow, OriginRow, ScoreRow, SpanRow, TraceRow, table

spans, contents, origins = table(SpanRow), table(ContentRow), table(OriginRow)
traces, scores = table(TraceRow), table(ScoreRow)
_NODE_COLUMNS = [{"start": "start_at", "end": "end_at"}.get(name, name) for name in Node._fields]


class SpanValues(NamedTuple):
    trace_id: str
    # The digest of its resource and scope.
    origin: str
    attributes: Mapping[str, Any]
    events: Sequence[Any]
    node: Node


class OriginValues(NamedTuple):
    dataset_id: int
    digest: str
    resource: Mapping[str, Any]
    scope: Mapping[str, Any]


class ContentValues(NamedTuple):
    dataset_id: int
    trace_id: str
    span_id: str
    digest: str
    name: str
    created_at: int
    position: int
    attributes: Mapping[str, Any]


class AgentSpan(NamedTuple):
    start: int
    trace_id: str
    span_id: str


class Details(NamedTuple):
    trace_id: str
    span_id: str
    attributes: dict[str, Any]
    events: list[Any]
    resource: dict[str, Any]
    scope: dict[str, Any]


class SpanSearch(NamedTuple):
    agent: str
    operation: str
    window: tuple[int, int]
    trace_ids: Sequence[str] | None
    failing_evaluator: str | None
    skip_replays: bool


async def add(
    tx: Tx, dataset_id: int, new_spans: Sequence[SpanValues], new_origins: Sequence[OriginValues]
) -> None:
    await sql.add_all(tx, sql.unless_present(tx, origins), new_origins)
    columns = "dataset_id", "trace_id", "origin", "attributes", "events", *_NODE_COLUMNS
    rows = [(dataset_id, s.trace_id, s.origin, s.attributes, s.events, *s.node) for s in new_spans]
    await bulk.write(tx, sql.unless_present(tx, spans), columns, rows)


async def add_content(tx: Tx, rows: Sequence[ContentValues]) -> None:
    await sql.add_all(tx, sql.unless_present(tx, contents), rows)


async def nodes(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, list[Node]]:
    query = select(spans.c.trace_id, *(spans.c[name] for name in _NODE_COLUMNS)).where(
        spans.c.dataset_id == dataset_id
    )
    found = defaultdict(list)
    for row in await sql.every_in(tx, query, spans.c.trace_id, trace_ids):
        found[row[0]].append(Node._make(row[1:]))
    return found


async def content(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[ContentRow]:
    query = contents.select().where(contents.c.dataset_id == dataset_id)
    rows = await sql.every_in(tx, query, contents.c.trace_id, trace_ids)
    return sorted(rows, key=lambda row: (row.created_at, row.position))


def _details(dataset_id: int) -> Any:
    of_span = spans.c.trace_id, spans.c.span_id, spans.c.attributes, spans.c.events
    shared = (origins.c.dataset_id == dataset_id) & (origins.c.digest == spans.c.origin)
    return (
        select(*of_span, origins.c.resource, origins.c.scope)
        .join(origins, shared)
        .where(spans.c.dataset_id == dataset_id)
    )


async def details_of_trace(tx: Tx, dataset_id: int, trace_id: str) -> list[Details]:
    return list(
        map(Details._make, await sql.every(tx, _details(dataset_id).where(spans.c.trace_id == trace_id)))
    )


async def details_of(tx: Tx, dataset_id: int, wanted: Sequence[AgentSpan]) -> list[Details]:
    # The trace ids alone let SQLite use the primary key, which it does not for pairs.
    query = _details(dataset_id).where(
        spans.c.trace_id.in_({span.trace_id for span in wanted}),
        tuple_(spans.c.trace_id, spans.c.span_id).in_([(span.trace_id, span.span_id) for span in wanted]),
    )
    return list(map(Details._make, await sql.every(tx, query)))


async def agent_spans(
    tx: Tx, dataset_id: int, search: SpanSearch, after: AgentSpan | None, limit: int
) -> list[AgentSpan]:
    """Newest first, ties by trace id."""
    c = spans.c
    is_agent_span = c.operation == search.operation
    if search.operation == AGENT_OPERATION:
        # Some frameworks mark no span as the agent's, and their outermost chain stands in.
        is_agent_span |= c.operation.is_(None) & exists().where(
            traces.c.dataset_id == dataset_id,
            traces.c.trace_id == c.trace_id,
            traces.c.agent_span_id == c.span_id,
        )
    query = select(c.start_at, c.trace_id, c.span_id).where(
        c.dataset_id == dataset_id, c.agent == search.agent, is_agent_span, c.start_at.between(*search.window)
    )
    if search.trace_ids is not None:
        query = query.where(c.trace_id.in_(search.trace_ids))
    if search.failing_evaluator is not None:
        failing = fails(dataset_id, c.trace_id, search.failing_evaluator)
        query = query.where(failing.where(scores.c.created_at.between(*search.window)))
    if after:
        later_id = tuple_(c.trace_id, c.span_id) > tuple_(*map(literal, (after.trace_id, after.span_id)))
        query = query.where(c.start_at <= after.start, (c.start_at < after.start) | later_id)
    rows = await sql.every(tx, query.order_by(c.start_at.desc(), c.trace_id, c.span_id).limit(limit))
    return list(map(AgentSpan._make, rows))


def fails(dataset_id: int, trace_id: Any, evaluator: str) -> Any:
    of_trace = scores.c.dataset_id == dataset_id, scores.c.trace_id == trace_id
    return exists().where(
        *of_trace,
        scores.c.name == evaluator,
        scores.c.passed == false(),
        counts_among("dataset_id", "trace_id"),
    )
