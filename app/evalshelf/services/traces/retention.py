"""Removes old traces, but keeps those that cases, runs or people's scores point to."""

import asyncio
import logging

from evalshelf.services.traces import traffic
from evalshelf.store import accounts, pruning
from evalshelf.store.database import Database

# Each batch is a short transaction of its own, so that ingest goes on beside it.
_BATCH = 200
_EVERY_SECONDS = 3600
logger = logging.getLogger("evalshelf")


async def prune(db: Database, age: int, dry_run: bool = False) -> tuple[int, int]:
    """Returns how many traces went, and how many old ones stay. `age` is in nanoseconds."""
    before, removed, kept = max(0, db.now() - age), 0, 0
    async with db.read() as tx:
        dataset_ids = await pruning.dataset_ids(tx)
    for dataset_id in dataset_ids:
        old = [pruning.Position(0, "")]
        while old:
            async with db.write() as tx:
                await accounts.lock_dataset(tx, dataset_id)
                old = await pruning.old_traces(tx, dataset_id, before, old[-1], _BATCH)
                ids = [trace.trace_id for trace in old]
                free = list(set(ids) - await pruning.pointed_to(tx, dataset_id, ids))
                if not dry_run:
                    await traffic.take_out(tx, dataset_id, free)
                    await pruning.delete(tx, dataset_id, free)
                    if not old:
                        await pruning.delete_leftovers(tx, dataset_id, before)
            removed, kept = removed + len(free), kept + len(ids) - len(free)
    return removed, kept


async def keep_pruning(db: Database, age: int) -> None:
    while True:
        try:
            await prune(db, age)
        except Exception:
            logger.exception("Old traces could not be removed")
        await asyncio.sleep(_EVERY_SECONDS)
