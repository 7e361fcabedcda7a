"""Spans."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace
from sqlalchemy import Table, bindparam, func, literal, null, select, text, tuple_

from evalshelf.contracts.traces import AGENT_OPERATION
from evalshelf.rules.traces.nodes import Node
from evalshelf.store import bulk, passages, sql
from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json
from evalshelf.store.passages import Packer
from evalshelf.store.prepared import Query, given
from evalshelf.store.scores import fails_its_trace
from evalshelf.store.tables import OriginRow, ScoreRow, SpanRow, TraceRow, table
from evalshelf.store.tables.traces import STANDS_IN

spans, origins, traces, scores = table(SpanRow), table(OriginRow), table(TraceRow), table(ScoreRow)
# A trace id and a span id.
Key = tuple[str, str]
_NODE_COLUMNS = [{"start": "start_at", "end": "end_at"}.get(name, name) for name in Node.__struct_fields__]
_NODE = [spans.c[name] for name in _NODE_COLUMNS]
_COLUMNS = (
    *("dataset_id", "trace_id", "origin", "is_ok", "kind", "attributes", "events"),
    *("packed_size", "packed", "packed_calls", *_NODE_COLUMNS),
)
# Shorter JSON texts are stored as they are, which is quicker.
_WORTH_PACKING = 2_000
_IN_DATASET = spans.c.dataset_id == given("dataset_id")
_NODES = Query(select(spans.c.trace_id, spans.c.packed_calls, *_NODE).where(_IN_DATASET), spans.c.trace_id)
_BARE = _NODE[: _NODE_COLUMNS.index("tool") + 1]
_BARE_NODES = Query(select(spans.c.trace_id, *_BARE).where(_IN_DATASET), spans.c.trace_id)


class OriginValues(NamedTuple):
    dataset_id: int
    digest: str
    resource: Mapping[str, Any]
    scope: Mapping[str, Any]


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
    # Without its calls.
    node: Node


class SpanSearch(NamedTuple):
    agent: str
    operation: str
    window: tuple[int, int]
    trace_ids: Sequence[str] | None
    failing_evaluator: str | None
    # When that evaluator must have failed it.
    scored_in: tuple[int, int]


class NewSpans:
    """Rows that are ready to store. They hold text, which takes far less memory than what it spells."""

    def __init__(self, dataset_id: int, packer: Packer) -> None:
        self._dataset_id, self._packer = dataset_id, packer
        self.rows: list[tuple[Any, ...]] = []

    def add(
        self,
        trace_id: str,
        origin: str,
        attributes: Mapping[str, Any],
        events: Sequence[Any],
        is_ok: bool | None,
        kind: int | None,
        node: Node,
    ) -> None:
        """`origin` is the digest of its resource and scope."""
        details, size, packed, packed_calls = (
            (to_json(attributes), to_json(events) if events else "[]"),
            None,
            None,
            None,
        )
        if len(details[0]) + len(details[1]) >= _WORTH_PACKING:
            pair, details = "[{},{}]".format(*details), ("{}", "[]")
            size, packed = len(pair), self._packer.pack(trace_id, pair)
        if node.earlier_calls and len(earlier := to_json(node.earlier_calls)) >= _WORTH_PACKING:
            packed_calls, node = self._packer.pack(trace_id, earlier), replace(node, earlier_calls=None)
        own = self._dataset_id, trace_id, origin, is_ok, kind, *details, size, packed, packed_calls
        self.rows.append(own + astuple(node))


async def add(tx: Tx, new: NewSpans, new_origins: Sequence[OriginValues]) -> None:
    await sql.add_all(tx, sql.unless_present(tx, origins), new_origins)
    await bulk.write(tx, sql.unless_present(tx, spans), _COLUMNS, new.rows, encoded=("attributes", "events"))


async def change_nodes(tx: Tx, dataset_id: int, read: Sequence[tuple[str, Node]]) -> None:
    """Each with its trace id."""
    statement = spans.update().where(
        spans.c.dataset_id == dataset_id,
        spans.c.trace_id == bindparam("of_trace"),
        spans.c.span_id == bindparam("of_span"),
    )
    names = "packed_calls", "of_trace", "of_span", *_NODE_COLUMNS[1:]
    if rows := [dict(zip(names, (None, trace_id, *astuple(node)), strict=True)) for trace_id, node in read]:
        await tx.execute(statement, rows)


async def of_responses(tx: Tx, dataset_id: int, response_ids: Collection[str]) -> dict[str, tuple[str, str]]:
    """The trace and span of each. An agent's span may repeat the id, and gives way to the model call's."""
    if not response_ids:
        return {}
    c = spans.c
    query = select(c.response_id, c.trace_id, c.span_id, c.role, c.start_at).where(
        c.dataset_id == dataset_id, c.response_id.is_not(None)
    )
    rows = await sql.every_in(tx, query, c.response_id, response_ids)
    rows.sort(key=lambda row: (row.role == "model", row.start_at))
    return {row.response_id: (row.trace_id, row.span_id) for row in rows}


async def nodes(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, list[Node]]:
    rows, found = await _NODES.every(tx, trace_ids, dataset_id=dataset_id), defaultdict(list)
    for row, earlier in zip(
        rows, await passages.unpacked(tx, dataset_id, [row[1] for row in rows]), strict=True
    ):
        node = Node(*row[2:])
        found[row[0]].append(replace(node, earlier_calls=earlier) if earlier else node)
    return found


async def bare_nodes(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, list[Node]]:
    """Up to `tool`, without what was said and used."""
    return sql.grouped(await _BARE_NODES.tuples(tx, trace_ids, dataset_id=dataset_id), lambda row: Node(*row))


async def outlines(tx: Tx, dataset_id: int, trace_id: str) -> list[Node]:
    """Bare, but with their tokens."""
    unsaid = null(), null(), null()
    query = select(*_BARE, *unsaid, spans.c.input_tokens, spans.c.output_tokens)
    rows = await sql.tuples(tx, query.where(spans.c.dataset_id == dataset_id, spans.c.trace_id == trace_id))
    return [Node(*row) for row in rows]


def with_keys(tx: Tx, rows: Table, dataset_id: int, keys: Collection[Key]) -> list[Any]:
    """The conditions for a table whose key begins as that of spans."""
    c, trace_ids = rows.c, {trace_id for trace_id, _ in keys}
    # SQLite does not use the primary key for pairs.
    is_wanted = (
        sql.among(tx, c.span_id, [span_id for _, span_id in keys])
        if len(trace_ids) == 1
        else tuple_(c.trace_id, c.span_id).in_(keys)
    )
    return [c.dataset_id == dataset_id, sql.among(tx, c.trace_id, trace_ids), is_wanted]


async def sizes(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[Key, int]:
    """Of each span's details."""
    c = spans.c
    size = func.coalesce(c.packed_size, sql.size_of(c.attributes, c.events))
    query = select(c.trace_id, c.span_id, size).where(c.dataset_id == dataset_id)
    return {row[:2]: row[2] for row in await sql.tuples_in(tx, query, c.trace_id, trace_ids)}


async def details_of(tx: Tx, dataset_id: int, keys: Collection[Key]) -> dict[Key, Details]:
    c, outline = spans.c, _NODE[: _NODE_COLUMNS.index("calls")]
    query = select(c.trace_id, c.packed, c.attributes, c.events, c.is_ok, c.kind, c.origin, *outline)
    rows = await sql.every(tx, query.where(*with_keys(tx, spans, dataset_id, keys)))
    shared = {one.digest: one for one in await origins_of(tx, dataset_id, {row.origin for row in rows})}
    found = {}
    for row, pair in zip(
        rows, await passages.unpacked(tx, dataset_id, [row.packed for row in rows]), strict=True
    ):
        (attributes, events), origin = pair or row[2:4], shared[row.origin]
        own = attributes, events, row.is_ok, row.kind, origin.resource, origin.scope
        found[row.trace_id, row.span_id] = Details(row.trace_id, *own, Node(*row[-len(outline) :]))
    return found


async def origins_of(tx: Tx, dataset_id: int, digests: Collection[str]) -> list[OriginRow]:
    query = origins.select().where(origins.c.dataset_id == dataset_id)
    return await sql.every_in(tx, query, origins.c.digest, digests)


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
            failing = fails_its_trace(dataset_id, search.failing_evaluator)
            then = scores.c.trace_id == c.trace_id, scores.c.created_at.between(*search.scored_in)
            query = query.where(sql.any_row(scores, *failing, *then))
        if after:
            later_id = tuple_(c.trace_id, span_id) > tuple_(*map(literal, after[1:]))
            query = query.where(c.start_at <= after.start, (c.start_at < after.start) | later_id)
        rows = await sql.every(tx, query.order_by(c.start_at.desc(), c.trace_id, span_id).limit(limit))
        found += map(AgentSpan._make, rows)
    return sorted(found, key=lambda span: (-span.start, *span[1:]))[:limit]
