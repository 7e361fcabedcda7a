"""Claims the jobs that are due. Any number of workers can share a database."""

import asyncio
from contextlib import suppress

from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Unavailable
from evalshelf.rules.common.access import Caller, Permission
from evalshelf.services.common.callers import for_work
from evalshelf.services.jobs.lease import Lease, Worker
from evalshelf.store import jobs
from evalshelf.store.database import Tx
from evalshelf.store.tables import JobRow

JOBS_AT_ONCE = 4
_POLL_SECONDS = 0.5


async def work(worker: Worker) -> None:
    """Until it is cancelled, when it hands its jobs back."""
    room = asyncio.Semaphore(JOBS_AT_ONCE)
    async with asyncio.TaskGroup() as group:
        while True:
            await room.acquire()
            lease = await _claim_next(worker)
            group.create_task(lease.work()).add_done_callback(lambda _: room.release())


async def _claim_next(worker: Worker) -> Lease:
    db = worker.db
    while True:
        # The health check reports a database that is down.
        with suppress(Unavailable):
            async with db.read() as tx:
                is_due = await jobs.any_due(tx, db.now())
            if is_due:
                async with db.write() as tx:
                    if job := await jobs.claim(tx, db.now(), db.now() + worker.lease):
                        return Lease(worker, await _starter(tx, job), job)
        await asyncio.sleep(_POLL_SECONDS)


async def _starter(tx: Tx, job: JobRow) -> Caller:
    """A job acts in the name of whoever started it."""
    reads: set[Permission] = {"evals:read", "traces:read"} if job.reads_traces else {"evals:read"}
    return await for_work(
        tx, job.dataset_id, frozenset(reads), Creator.model_validate(job, from_attributes=True)
    )
