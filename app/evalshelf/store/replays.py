"""Which traces are replays: those of trials, and those that are marked so."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, exists, select

from evalshelf.store import bulk, sql, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import ReplayRow, table

replays = table(ReplayRow)


async def mark(tx: Tx, dataset_id: int, trace_ids: Collection[str], now: int) -> None:
    if rows := [(dataset_id, trace_id, now) for trace_id in trace_ids]:
        await bulk.write(tx, sql.unless_present(tx, replays), replays.c.keys(), rows)


def is_replay(dataset_id: int, trace_id: Any) -> ColumnElement[bool]:
    is_marked = exists().where(replays.c.dataset_id == dataset_id, replays.c.trace_id == trace_id)
    return is_marked | trials.has_trace(dataset_id, trace_id)


async def among(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> set[str]:
    query = select(replays.c.trace_id).where(replays.c.dataset_id == dataset_id)
    marked = {row.trace_id for row in await sql.every_in(tx, query, replays.c.trace_id, trace_ids)}
    return marked | await trials.traces_among(tx, dataset_id, trace_ids)
