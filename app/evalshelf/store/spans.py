"""Spans, and the content that came beside them in log records."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, false, literal, select, text, tuple_

from evalshelf.contracts.traces import AGENT_OPERATION
from evalshelf.rules.traces.nodes import Node
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.scores import counts_among
from evalshelf.store.tables import ContentRow, OriginRow, ScoreRow, SpanRow, TraceRow, table
from evalshelf.store.tables.traces import STANDS_IN

spans, contents, origins = table(SpanRow), table(ContentRow), table(OriginRow)
traces, scores = table(TraceRow), table(ScoreRow)
_NODE_COLUMNS = [{"start": "start_at", "end": "end_at"}.get(name, name) for name in Node._fields]


class SpanValues(NamedTuple):
    trace_id: str
    # The digest of its resource and scope.
    origin: str
    attributes: Mapping[str, Any]
    events: Sequence[Any]
    is_ok: bool | None
    kind: int | None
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
    attributes: dict[str, Any]
    events: list[Any]
    is_ok: bool | None
    kind: int | None
    resource: dict[str, Any]
    scope: dict[str, Any]
    node: Node


class SpanSearch(NamedTuple):
    agent: str
    operation: str
    window: tuple[int, int]
    trace_ids: Sequence[str] | None
    failing_evaluator: str | None
    # When that evaluator must have failed it.
    scored_in: tuple[int, int]


async def add(
    tx: Tx, dataset_id: int, new_spans: Sequence[SpanValues], new_origins: Sequence[OriginValues]
) -> None:
    await sql.add_all(tx, sql.unless_present(tx, origins), new_origins)
    columns = "dataset_id", *SpanValues._fields[:-1], *_NODE_COLUMNS
    rows = [(dataset_id, *span[:-1], *span.node) for span in new_spans]
    await bulk.write(tx, sql.unless_present(tx, spans), columns, rows)


async def change_nodes(tx: Tx, dataset_id: int, read: Sequence[tuple[str, Node]]) -> None:
    """Each with its trace id."""
    statement = spans.update().where(
        spans.c.dataset_id == dataset_id,
        spans.c.trace_id == bindparam("of_trace"),
        spans.c.span_id == bindparam("of_span"),
    )
    names = "of_trace", "of_span", *_NODE_COLUMNS[1:]
    if rows := [dict(zip(names, (trace_id, *node), strict=True)) for trace_id, node in read]:
        await tx.execute(statement, rows)


async def of_responses(tx: Tx, dataset_id: int, response_ids: Collection[str]) -> dict[str, tuple[str, str]]:
    """The trace and span of each. An agent's span may repeat the id, and gives way to the model call's."""
    c = spans.c
    query = select(c.response_id, c.trace_id, c.span_id, c.role, c.start_at).where(
        c.dataset_id == dataset_id, c.response_id.is_not(None)
    )
    rows = await sql.every_in(tx, query, c.response_id, response_ids)
    rows.sort(key=lambda row: (row.role == "model", row.start_at))
    return {row.response_id: (row.trace_id, row.span_id) for row in rows}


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


async def bare_nodes(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, list[Node]]:
    """Up to `tool`, without what was said and used."""
    columns = (spans.c[name] for name in _NODE_COLUMNS[: _NODE_COLUMNS.index("tool") + 1])
    query = select(spans.c.trace_id, *columns).where(spans.c.dataset_id == dataset_id)
    return sql.grouped(await sql.tuples_in(tx, query, spans.c.trace_id, trace_ids), lambda row: Node(*row))


async def content(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[ContentRow]:
    query = contents.select().where(contents.c.dataset_id == dataset_id)
    rows = await sql.every_in(tx, query, contents.c.trace_id, trace_ids)
    return sorted(rows, key=lambda row: (row.created_at, row.position))


async def _details(tx: Tx, dataset_id: int, trace_ids: Collection[str], *conditions: Any) -> list[Details]:
    c = spans.c
    own = c.trace_id, c.attributes, c.events, c.is_ok, c.kind, origins.c.resource, origins.c.scope
    shared = (origins.c.dataset_id == dataset_id) & (origins.c.digest == c.origin)
    query = select(*own, *(c[name] for name in _NODE_COLUMNS)).join(origins, shared)
    rows = await sql.every_in(tx, query.where(c.dataset_id == dataset_id, *conditions), c.trace_id, trace_ids)
    return [Details._make((*row[: len(own)], Node._make(row[len(own) :]))) for row in rows]


async def details_of_traces(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[Details]:
    return await _details(tx, dataset_id, trace_ids)


async def details_of(tx: Tx, dataset_id: int, keys: Sequence[tuple[str, str]]) -> list[Details]:
    """Each key is a trace id and a span id."""
    # The trace ids alone let SQLite use the primary key, which it does not for pairs.
    is_wanted = tuple_(spans.c.trace_id, spans.c.span_id).in_(keys)
    return await _details(tx, dataset_id, {trace_id for trace_id, _ in keys}, is_wanted)


async def agent_spans(
    tx: Tx, dataset_id: int, search: SpanSearch, after: AgentSpan | None, limit: int
) -> list[AgentSpan]:
    """Newest first, ties by trace id."""
    sources: list[tuple[Any, Any, Any]] = [(spans.c, spans.c.span_id, spans.c.operation == search.operation)]
    if search.operation == AGENT_OPERATION:
        sources.append((traces.c, traces.c.agent_span_id, text(STANDS_IN)))
    found: list[AgentSpan] = []
    for c, span_id, is_agent_span in sources:
        query = select(c.start_at, c.trace_id, span_id).where(
            c.dataset_id == dataset_id,
            c.agent == search.agent,
            is_agent_span,
            c.start_at.between(*search.window),
        )
        if search.trace_ids is not None:
            query = query.where(c.trace_id.in_(search.trace_ids))
        if search.failing_evaluator is not None:
            failing = fails(dataset_id, c.trace_id, search.failing_evaluator)
            query = query.where(failing.where(scores.c.created_at.between(*search.scored_in)))
        if after:
            later_id = tuple_(c.trace_id, span_id) > tuple_(*map(literal, after[1:]))
            query = query.where(c.start_at <= after.start, (c.start_at < after.start) | later_id)
        rows = await sql.every(tx, query.order_by(c.start_at.desc(), c.trace_id, span_id).limit(limit))
        found += map(AgentSpan._make, rows)
    return sorted(found, key=lambda span: (-span.start, *span[1:]))[:limit]


def fails(dataset_id: int, trace_id: Any, evaluator: str) -> Any:
    of_trace = scores.c.dataset_id == dataset_id, scores.c.trace_id == trace_id
    return sql.any_row(
        scores,
        *of_trace,
        scores.c.name == evaluator,
        scores.c.passed == false(),
        counts_among("dataset_id", "trace_id"),
    )
