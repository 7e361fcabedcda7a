"""Counts the runs that a migration has left without sums."""

from evalshelf.services.common.callers import for_work
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import runs, tallies
from evalshelf.store.database import Database


async def count_again(db: Database) -> None:
    """A run at a time, so that a start which is cut short keeps what it has done."""
    async with db.read() as tx:
        waiting = await tallies.uncounted(tx)
    for run_pk, dataset_id in waiting.items():
        async with db.read() as tx:
            caller = await for_work(tx, dataset_id)
        async with RunWriter.open(db, caller) as writer:
            # Another server that is starting may have been faster.
            for run in await runs.with_ids(writer.tx, await tallies.uncounted(writer.tx, [run_pk])):
                await writer.recount(run, None)
