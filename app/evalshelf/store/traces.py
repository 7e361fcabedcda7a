"""Trace summaries."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import func, or_, select

from evalshelf.contracts.traces import TraceQuery
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.spans import fails, traces
from evalshelf.store.tables import TraceRow


class TraceValues(NamedTuple):
    dataset_id: int
    trace_id: str
    name: str
    agent: str | None
    agent_span_id: str | None
    start_at: int
    end_at: int
    span_count: int
    input_tokens: int
    output_tokens: int
    agent_error: str | None
    tools: list[str]
    input: str | None
    answer: str | None


async def put(tx: Tx, rows: Sequence[TraceValues]) -> None:
    await sql.add_all(tx, sql.replacing(tx, traces), rows)


async def with_ids(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, TraceRow]:
    rows = await sql.every_in(
        tx, traces.select().where(traces.c.dataset_id == dataset_id), traces.c.trace_id, trace_ids
    )
    return {row.trace_id: row for row in rows}


async def answered(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[str]:
    query = select(traces.c.trace_id).where(traces.c.dataset_id == dataset_id, traces.c.answer.is_not(None))
    return [row.trace_id for row in await sql.every_in(tx, query, traces.c.trace_id, trace_ids)]


async def page(tx: Tx, dataset_id: int, wanted: TraceQuery) -> tuple[int, list[TraceRow]]:
    c = traces.c
    query = traces.select().where(c.dataset_id == dataset_id).order_by(c.start_at.desc(), c.trace_id)
    if wanted.agent is not None:
        query = query.where(c.agent == wanted.agent)
    if text := (wanted.q or "").strip():
        query = query.where(or_(*(sql.contains(tx, part, text) for part in (c.trace_id, c.input, c.answer))))
    if wanted.failing_evaluator is not None:
        query = query.where(fails(dataset_id, c.trace_id, wanted.failing_evaluator))
    if wanted.errors:
        query = query.where(c.agent_error.is_not(None))
    return await sql.page(tx, query, wanted)


async def agents(tx: Tx, dataset_id: int) -> list[str]:
    """Steps through the index from one name to the next, where DISTINCT would read every trace."""
    least = select(func.min(traces.c.agent).label("agent")).where(traces.c.dataset_id == dataset_id)
    found = least.cte(recursive=True)
    following = least.where(traces.c.agent > found.c.agent).scalar_subquery()
    found = found.union_all(select(following).where(found.c.agent.is_not(None)))
    return sorted(await sql.column(tx, select(found.c.agent).where(found.c.agent.is_not(None))))
