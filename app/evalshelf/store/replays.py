"""Which traces are replays: those of trials, and those that are marked so. `trace.is_replay` follows."""

from collections.abc import Collection

from sqlalchemy import select

from evalshelf.store import bulk, sql, trials
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.tables import ReplayRow, table

replays = table(ReplayRow)
_AMONG = Query(select(replays.c.trace_id).filter_by(dataset_id=given("dataset_id")), replays.c.trace_id)


async def mark(tx: Tx, dataset_id: int, trace_ids: Collection[str], now: int) -> None:
    if rows := [(dataset_id, trace_id, now) for trace_id in trace_ids]:
        await bulk.write(tx, sql.unless_present(tx, replays), replays.c.keys(), rows)
        await _flag(tx, dataset_id, trace_ids, True)


async def among(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> set[str]:
    """Also of traces that have not come."""
    marked = {trace_id for (trace_id,) in await _AMONG.tuples(tx, trace_ids, dataset_id=dataset_id)}
    return marked | await trials.traces_among(tx, dataset_id, trace_ids)


async def flag_new(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> None:
    """After these traces were stored, or trials have named them."""
    await _flag(tx, dataset_id, await among(tx, dataset_id, trace_ids), True)


async def unflag(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> None:
    """After trials have ceased to name them."""
    await _flag(tx, dataset_id, set(trace_ids) - await among(tx, dataset_id, trace_ids), False)


async def _flag(tx: Tx, dataset_id: int, trace_ids: Collection[str], is_replay: bool) -> None:
    if trace_ids:
        c = trials.traces.c
        these = c.dataset_id == dataset_id, sql.among(tx, c.trace_id, trace_ids), c.is_replay != is_replay
        await tx.execute(trials.traces.update().where(*these).values(is_replay=is_replay))
