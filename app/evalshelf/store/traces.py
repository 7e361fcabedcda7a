"""Trace summaries."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import Table, func, select, text, tuple_

from evalshelf.contracts.base import Paging
from evalshelf.contracts.calls import ToolCall
from evalshelf.rules.costs.usage import Usage, unpacked
from evalshelf.rules.traces.span_tree import Lack
from evalshelf.store import sql, trials
from evalshelf.store.contents import contents
from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json
from evalshelf.store.prepared import Query, given
from evalshelf.store.spans import spans, traces
from evalshelf.store.tables import TraceRow
from evalshelf.store.tables.traces import BEHIND, UNREAD

FACETS = ("tool", "failed_tool", "model")
_IN_DATASET = traces.c.dataset_id == given("dataset_id")
_SPAN_COUNTS = Query(select(traces.c.trace_id, traces.c.span_count).where(_IN_DATASET), traces.c.trace_id)
_IN_SESSIONS = Query(
    traces.select().where(_IN_DATASET, func.length(traces.c.session_id) > 0), traces.c.trace_id
)
_BEHIND = Query(
    select(traces.c.trace_id, traces.c.behind_since).where(_IN_DATASET, text(BEHIND)), traces.c.trace_id
)
_BEHIND_TRIALS = Query(
    select(traces.c.dataset_id, traces.c.trace_id).where(
        text(BEHIND), trials.has_trace(traces.c.dataset_id, traces.c.trace_id)
    )
)


class TraceValues(NamedTuple):
    dataset_id: int
    trace_id: str
    name: str
    agent: str | None
    agent_span_id: str | None
    stands_in: bool
    start_at: int
    end_at: int
    span_count: int
    input_tokens: int
    output_tokens: int
    session_id: str | None
    model: str | None
    facets: str
    agent_error: str | None
    input: str | None
    answer: str | None
    tool_calls: list[Any]
    later_calls: list[Any] | None
    usage: str | None
    lacks: Lack | None
    changed_at: int


def facets(calls: Sequence[ToolCall], models: Iterable[str]) -> str:
    """Pairs as JSON, so that the text of one pair is found in no other."""
    named = [call.name for call in calls], [call.name for call in calls if call.error], models
    return to_json(
        sorted({(facet, name) for facet, names in zip(FACETS, named, strict=True) for name in names})
    )


async def put(tx: Tx, rows: Sequence[TraceValues]) -> None:
    await sql.add_all(tx, sql.replacing(tx, traces, kept=("counted", "is_replay")), rows)


async def span_counts(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, int]:
    """Of those that are stored, as they were last added up."""
    return dict(await _SPAN_COUNTS.tuples(tx, trace_ids, dataset_id=dataset_id))


async def fall_behind(tx: Tx, dataset_id: int, trace_ids: Collection[str], now: int) -> None:
    if trace_ids:
        these = traces.c.dataset_id == dataset_id, sql.among(tx, traces.c.trace_id, trace_ids)
        await tx.execute(traces.update().where(*these).values(changed_at=now, behind_since=now))


async def behind(tx: Tx, dataset_id: int, trace_ids: Collection[str] | None) -> dict[str, int]:
    """Each with the time of its last part. None stands for all traces."""
    return dict(await _BEHIND.tuples(tx, trace_ids, dataset_id=dataset_id))


async def behind_in_runs(tx: Tx) -> list[tuple[int, str]]:
    """Each with its dataset."""
    return await _BEHIND_TRIALS.tuples(tx)


async def with_ids(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, TraceRow]:
    rows = await sql.every_in(
        tx, traces.select().where(traces.c.dataset_id == dataset_id), traces.c.trace_id, trace_ids
    )
    return {row.trace_id: row for row in rows}


async def in_sessions(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[TraceRow]:
    return await _IN_SESSIONS.every(tx, trace_ids, dataset_id=dataset_id)


def _any_part(parts: Table, *conditions: Any) -> Any:
    return sql.any_row(
        parts, parts.c.dataset_id == traces.c.dataset_id, parts.c.trace_id == traces.c.trace_id, *conditions
    )


_WITHOUT_HISTORY = Query(
    select(
        *traces.c["trace_id", "agent_span_id", "input", "answer", "tool_calls", "agent_error", "model"]
    ).where(
        _IN_DATASET,
        traces.c.behind_since.is_(None),
        ~_any_part(spans, spans.c.has_history),
        ~_any_part(contents),
    ),
    traces.c.trace_id,
)


async def without_history(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[TraceRow]:
    """What was said in those whose spans hold no earlier turn, and have no log record that might."""
    return await _WITHOUT_HISTORY.every(tx, trace_ids, dataset_id=dataset_id)


async def answered(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[str]:
    query = select(traces.c.trace_id).where(traces.c.dataset_id == dataset_id, traces.c.answer.is_not(None))
    return [row.trace_id for row in await sql.every_in(tx, query, traces.c.trace_id, trace_ids)]


async def session_page(
    tx: Tx, dataset_id: int, session_id: str, paging: Paging
) -> tuple[int, list[TraceRow]]:
    query = traces.select().filter_by(dataset_id=dataset_id, session_id=session_id)
    return await sql.page(tx, query.order_by(traces.c.start_at, traces.c.trace_id), paging)


async def session_usage(tx: Tx, dataset_id: int, session_id: str) -> tuple[int, list[Usage]]:
    """When it began, and the usage of each turn."""
    query = select(traces.c.start_at, traces.c.usage).filter_by(dataset_id=dataset_id, session_id=session_id)
    rows = await sql.tuples(tx, query)
    return min(start for start, _ in rows), [unpacked(usage) for _, usage in rows]


async def earlier_turns(tx: Tx, trace: TraceRow, limit: int) -> list[TraceRow]:
    """The last of its session's, oldest first, and of the same origin.

    Another agent's count, as after a handoff, but not another service's plain model calls.
    """
    c, own = traces.c, (trace.start_at, trace.trace_id)
    query = select(c.input, c.answer).where(
        c.dataset_id == trace.dataset_id,
        c.session_id == trace.session_id,
        c.start_at <= trace.start_at,
        tuple_(c.start_at, c.trace_id) < tuple_(*map(sql.typed, (c.start_at, c.trace_id), own)),
        c.input.is_not(None),
        (c.agent == trace.agent) | ~c.stands_in,
        c.is_replay == trace.is_replay,
    )
    return (await sql.every(tx, query.order_by(c.start_at.desc(), c.trace_id.desc()).limit(limit)))[::-1]


async def agents(tx: Tx, dataset_id: int) -> list[str]:
    """Steps through the index from one name to the next, where DISTINCT would read every trace."""
    least = select(func.min(traces.c.agent).label("agent")).where(traces.c.dataset_id == dataset_id)
    found = least.cte(recursive=True)
    following = least.where(traces.c.agent > found.c.agent).scalar_subquery()
    found = found.union_all(select(following).where(found.c.agent.is_not(None)))
    return sorted(await sql.column(tx, select(found.c.agent).where(found.c.agent.is_not(None))))


async def count_unread(tx: Tx) -> dict[int, int]:
    """By dataset."""
    query = select(traces.c.dataset_id, func.count()).where(text(UNREAD)).group_by(traces.c.dataset_id)
    return dict(await sql.every(tx, query))


async def unread(tx: Tx, dataset_id: int, most: int) -> list[str]:
    """As many as have about so many spans."""
    query = select(traces.c.trace_id, traces.c.span_count).where(
        traces.c.dataset_id == dataset_id, text(UNREAD)
    )
    rows = await sql.every(tx, query.order_by(traces.c.trace_id).limit(most))
    before = accumulate((row.span_count for row in rows), initial=0)
    return [row.trace_id for row, count in zip(rows, before, strict=False) if count < most]
