"""The work that goes on beside requests. A new kind of job is one line in `KINDS`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from evalshelf.contracts import limits
from evalshelf.rules.common.windows import SECOND
from evalshelf.services.common.chores import Chore, keep_doing
from evalshelf.services.grading import judges, replay, rubric_tests
from evalshelf.services.jobs import queue, webhooks
from evalshelf.services.jobs.lease import Worker
from evalshelf.services.jobs.steps import Kinds
from evalshelf.services.traces import large, retention
from evalshelf.services.watching import reviews, scoring, settling
from evalshelf.store.database import Database

KINDS: Kinds = {
    "run": replay.Replay.begin,
    "judge": judges.Pass.begin,
    "rubric_test": rubric_tests.Test.begin,
}


class Options(NamedTuple):
    """Times are in nanoseconds."""

    job_lease: int
    patience: int
    # How long a trace must be quiet before it is taken up.
    quiet: int
    # With it, older traces are removed.
    keep_traces: int | None
    public_url: str


def _watching(db: Database, options: Options) -> list[Chore]:
    """These have room of their own, so that neither they nor jobs can starve the other."""
    return [
        Chore("Settling traces", partial(settling.find_due, db, options.quiet), at_once=2),
        Chore("Adding up a large trace", partial(large.find_due, db), at_once=1),
        Chore("A monitor", partial(scoring.find_due, db, options.job_lease), at_once=limits.MONITORS),
        Chore("Comparing a run with its baseline", partial(reviews.find_due, db), at_once=1),
        Chore("A webhook", partial(webhooks.find_due, db, options.public_url), at_once=32),
    ]


@asynccontextmanager
async def in_background(db: Database, options: Options) -> AsyncIterator[None]:
    chores = [
        queue.work(Worker(db, KINDS, options.job_lease, options.patience, db.now())),
        keep_doing(db, _watching(db, options), every=min(1, options.quiet / SECOND / 5)),
    ]
    if options.keep_traces:
        chores.append(retention.keep_pruning(db, options.keep_traces))
    tasks = list(map(asyncio.create_task, chores))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
