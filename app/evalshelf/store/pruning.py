"""Deletes old traces."""

from typing import NamedTuple

from sqlalchemy import exists, select, tuple_

from evalshelf.store import score_days, sql
from evalshelf.store.accounts import datasets
from evalshelf.store.cases import cases
from evalshelf.store.database import Tx
from evalshelf.store.monitors import monitors, tasks
from evalshelf.store.replays import replays
from evalshelf.store.sets import sets
from evalshelf.store.spans import contents, scores, spans, traces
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
    await score_days.take_out(tx, scores.c.dataset_id == dataset_id, scores.c.trace_id.in_(trace_ids))
    of_dataset = select(monitors.c.id).where(monitors.c.dataset_id == dataset_id)
    await tx.execute(
        tasks.delete().where(tasks.c.monitor_id.in_(of_dataset), tasks.c.trace_id.in_(trace_ids))
    )
    for table in (spans, contents, scores, traces, replays):
        await tx.execute(
            table.delete().where(table.c.dataset_id == dataset_id, table.c.trace_id.in_(trace_ids))
        )


async def delete_leftovers(tx: Tx, dataset_id: int, before: int) -> None:
    """The marks of replays whose traces never came, and totals of nothing."""
    has_come = exists().where(traces.c.dataset_id == dataset_id, traces.c.trace_id == replays.c.trace_id)
    old = replays.c.dataset_id == dataset_id, replays.c.created_at < before
    await tx.execute(replays.delete().where(*old, ~has_come))
    await score_days.forget_empty(tx, dataset_id)
