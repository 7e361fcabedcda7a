"""Deletes old traces, and what came for traces that never did."""

from typing import Any, NamedTuple

from sqlalchemy import Table, exists, func, select, tuple_

from evalshelf.store import passages, score_days, score_lists, sql
from evalshelf.store.accounts import datasets
from evalshelf.store.cases import cases
from evalshelf.store.contents import contents
from evalshelf.store.database import Tx
from evalshelf.store.evaluators import evaluators
from evalshelf.store.monitors import monitors, tasks
from evalshelf.store.replays import replays
from evalshelf.store.sets import sets
from evalshelf.store.spans import scores, spans, traces
from evalshelf.store.trials import traces_among


class Position(NamedTuple):
    start_at: int
    trace_id: str


async def dataset_ids(tx: Tx) -> list[int]:
    return await sql.column(tx, select(datasets.c.id))


async def old_traces(tx: Tx, dataset_id: int, before: int, after: Position, limit: int) -> list[Position]:
    c = traces.c
    query = select(c.start_at, c.trace_id).where(
        c.dataset_id == dataset_id,
        c.start_at.between(after.start_at, before),
        tuple_(c.start_at, c.trace_id) > tuple_(*map(sql.typed, (c.start_at, c.trace_id), after)),
        c.end_at < before,
        c.behind_since.is_(None),
    )
    return list(map(Position._make, await sql.every(tx, query.order_by(c.start_at, c.trace_id).limit(limit))))


async def pointed_to(tx: Tx, dataset_id: int, trace_ids: list[str]) -> set[str]:
    """By a case of any revision, a trial, a run's score or a person's score."""
    by_case = exists().where(sets.c.id == cases.c.set_id, sets.c.dataset_id == dataset_id)
    by_score = (scores.c.dataset_id == dataset_id) & (
        scores.c.run_pk.is_not(None) | (scores.c.source == "human")
    )
    found = await traces_among(tx, dataset_id, trace_ids)
    for table, pointing in ((cases, by_case), (scores, by_score)):
        found.update(
            await sql.column(tx, select(table.c.trace_id).where(table.c.trace_id.in_(trace_ids), pointing))
        )
    return found


async def delete(tx: Tx, dataset_id: int, trace_ids: list[str]) -> None:
    """With their production scores."""
    await _delete_scores(tx, scores.c.dataset_id == dataset_id, scores.c.trace_id.in_(trace_ids))
    of_dataset = select(monitors.c.id).where(monitors.c.dataset_id == dataset_id)
    await tx.execute(
        tasks.delete().where(tasks.c.monitor_id.in_(of_dataset), tasks.c.trace_id.in_(trace_ids))
    )
    await _delete_from(tx, dataset_id, trace_ids, spans, contents, traces, replays)


async def _delete_from(tx: Tx, dataset_id: int, trace_ids: list[str], *tables: Table) -> None:
    await passages.release(tx, dataset_id, trace_ids)
    for table in tables:
        await tx.execute(
            table.delete().where(table.c.dataset_id == dataset_id, table.c.trace_id.in_(trace_ids))
        )


def _lacks_trace(dataset_id: int, trace_id: Any) -> Any:
    return ~sql.any_row(traces, traces.c.dataset_id == dataset_id, traces.c.trace_id == trace_id)


async def stray_content(tx: Tx, dataset_id: int, before: int, among: list[str] | None = None) -> list[str]:
    """The traces of which only log records have come, and none since then."""
    c = contents.c
    query = select(c.trace_id).where(c.dataset_id == dataset_id, _lacks_trace(dataset_id, c.trace_id))
    query = query.group_by(c.trace_id).having(func.max(c.created_at) < before)
    return [trace_id for (trace_id,) in await sql.tuples_in(tx, query, c.trace_id, among)]


async def delete_content(tx: Tx, dataset_id: int, trace_ids: list[str]) -> None:
    await _delete_from(tx, dataset_id, trace_ids, contents)


async def stray_scores(tx: Tx, dataset_id: int, before: int) -> list[int]:
    """Old production scores without a trace, but no person's."""
    c = scores.c
    # By name, as their index has them.
    names = select(evaluators.c.name).where(evaluators.c.dataset_id == dataset_id)
    old = c.dataset_id == dataset_id, c.name.in_(names), c.created_at < before
    stray = c.run_pk.is_(None), c.source != "human", _lacks_trace(dataset_id, c.trace_id)
    return await sql.column(tx, select(c.id).where(*old, *stray))


async def delete_scores(tx: Tx, dataset_id: int, ids: list[int]) -> None:
    """Unless their trace has come since."""
    query = select(scores.c.id).where(
        sql.among(tx, scores.c.id, ids), _lacks_trace(dataset_id, scores.c.trace_id)
    )
    await _delete_scores(tx, sql.among(tx, scores.c.id, await sql.column(tx, query)))


async def _delete_scores(tx: Tx, *chosen: Any) -> None:
    await score_days.take_out(tx, *chosen)
    await score_lists.take_out(tx, *chosen)
    await tx.execute(scores.delete().where(*chosen))


async def delete_leftovers(tx: Tx, dataset_id: int, before: int) -> None:
    """The marks of replays whose traces never came, and totals of nothing."""
    has_come = exists().where(traces.c.dataset_id == dataset_id, traces.c.trace_id == replays.c.trace_id)
    old = replays.c.dataset_id == dataset_id, replays.c.created_at < before
    await tx.execute(replays.delete().where(*old, ~has_come))
    await score_days.forget_empty(tx, dataset_id)
