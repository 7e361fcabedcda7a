"""Deletes old traces."""

from typing import NamedTuple

from sqlalchemy import exists, select, tuple_

from evalshelf.store import sql
from evalshelf.store.accounts import datasets
from evalshelf.store.cases import cases
from evalshelf.store.database import Tx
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
    for table in (spans, contents, scores, traces):
        await tx.execute(
            table.delete().where(table.c.dataset_id == dataset_id, table.c.trace_id.in_(trace_ids))
        )
