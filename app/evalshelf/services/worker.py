"""The work that goes on beside requests. A new kind of job is one line in `KINDS`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalshelf.services.grading import agent_runs, judges
from evalshelf.services.jobs import queue
from evalshelf.services.jobs.steps import StepsByKind
from evalshelf.services.traces import retention
from evalshelf.store.database import Database

KINDS: StepsByKind = {"run": agent_runs.steps, "judge": judges.steps}


@asynccontextmanager
async def in_background(db: Database, job_lease: int, keep_traces: int | None) -> AsyncIterator[None]:
    """Both times are in nanoseconds. With `keep_traces` it also removes older traces."""
    chores = [queue.work(db, KINDS, job_lease)]
    if keep_traces:
        chores.append(retention.keep_pruning(db, keep_traces))
    tasks = list(map(asyncio.create_task, chores))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
