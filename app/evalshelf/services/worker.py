"""The work that goes on beside requests. A new kind of job is one line in `KINDS`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalshelf.services.grading import judges, replay, rubric_tests
from evalshelf.services.jobs import queue
from evalshelf.services.jobs.lease import Worker
from evalshelf.services.jobs.steps import Kinds
from evalshelf.services.traces import retention
from evalshelf.store.database import Database

KINDS: Kinds = {
    "run": replay.Replay.begin,
    "judge": judges.Pass.begin,
    "rubric_test": rubric_tests.Test.begin,
}


@asynccontextmanager
async def in_background(
    db: Database, job_lease: int, patience: int, keep_traces: int | None
) -> AsyncIterator[None]:
    """Times are in nanoseconds. With `keep_traces` it also removes older traces."""
    chores = [queue.work(Worker(db, KINDS, job_lease, patience, db.now()))]
    if keep_traces:
        chores.append(retention.keep_pruning(db, keep_traces))
    tasks = list(map(asyncio.create_task, chores))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
