"""Claims jobs and works through them. Any number of workers can share a database."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Invalid, Unavailable
from evalshelf.rules.access import Caller, Permission
from evalshelf.rules.windows import SECOND
from evalshelf.services import agent_runs, judges, results, retention, tallies
from evalshelf.services import jobs as job_records
from evalshelf.services.job_work import Done, Step, Steps, mark
from evalshelf.store import accounts, jobs, runs
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import JobRow

LEASE = 15 * SECOND
JOBS_AT_ONCE = 4
_POLL_SECONDS, _RENEW_SECONDS = 0.5, 1.0
_STEPS: dict[str, Steps] = {"run": agent_runs.steps, "judge": judges.steps}
logger = logging.getLogger("evalshelf")


@asynccontextmanager
async def in_background(db: Database, keep_traces: int | None = None) -> AsyncIterator[None]:
    """With `keep_traces`, in nanoseconds, it also removes older traces."""
    chores = [work(db), *([retention.keep_pruning(db, keep_traces)] if keep_traces else [])]
    tasks = list(map(asyncio.create_task, chores))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def work(db: Database) -> None:
    """Until it is cancelled, when it hands its jobs back."""
    room = asyncio.Semaphore(JOBS_AT_ONCE)
    async with asyncio.TaskGroup() as group:
        while True:
            await room.acquire()
            shift = await _next(db)
            group.create_task(shift.run()).add_done_callback(lambda _: room.release())


async def _next(db: Database) -> "_Shift":
    while True:
        # The health check reports a database that is down.
        with suppress(Unavailable):
            async with db.read() as tx:
                is_due = await jobs.any_due(tx, db.now())
            if is_due:
                async with db.write() as tx:
                    if job := await jobs.claim(tx, db.now(), db.now() + LEASE):
                        return _Shift(db, await _starter(tx, job), job)
        await asyncio.sleep(_POLL_SECONDS)


async def _starter(tx: Tx, job: JobRow) -> Caller:
    """A job acts in the name of whoever started it."""
    reads: set[Permission] = {"evals:read", "traces:read"} if job.reads_traces else {"evals:read"}
    creator = Creator.model_validate(job, from_attributes=True)
    return Caller(*await jobs.place_of(tx, job.run_pk), frozenset(reads), creator)


async def _to_the_end(task: asyncio.Task[None]) -> None:
    """Even if the caller is cancelled, so that a failing step or a shutdown loses no finished trial."""
    try:
        await asyncio.wait([task])
    finally:
        await task


class _Lost(Exception):
    """The job was cancelled or deleted, or another worker took it over."""


@dataclass
class _Shift:
    """One worker's time on one job."""

    db: Database
    caller: Caller
    job: JobRow
    # Each waits until it is stored, so that a kill repeats only the calls in flight.
    _waiting: list[tuple[Done, asyncio.Event]] = field(default_factory=list)
    _news: asyncio.Event = field(default_factory=asyncio.Event)
    _next_totals: float = 0.0
    _is_over: bool = False

    async def run(self) -> None:
        try:
            await self._end(await self._attempt())
        except (_Lost, Unavailable):
            pass  # If the job still exists, its lease runs out and a worker resumes it.
        except asyncio.CancelledError:
            with suppress(Unavailable):
                async with self.db.write() as tx:
                    await jobs.change_held(tx, self.job, lease_until=0)
            raise
        except Exception:
            logger.exception("The job %s could not be ended", self.job.id)

    async def _attempt(self) -> str | None:
        """Returns the reason why the job failed, if it did."""
        try:
            async with asyncio.TaskGroup() as group:
                storing = group.create_task(self._keep_storing())
                await self._take_steps()
                self._is_over = True
                self._news.set()
                await storing
        except ExceptionGroup as errors:
            first: BaseException = errors
            while isinstance(first, BaseExceptionGroup):
                first = first.exceptions[0]
            if isinstance(first, _Lost | Unavailable):
                raise first from None
            if isinstance(first, Invalid):
                return first.message
            logger.exception("The job %s failed", self.job.id)
            return "Something went wrong on the server. Its log has the details."
        return None

    async def _take_steps(self) -> None:
        async def take(todo: Iterator[Step]) -> None:
            for step in todo:
                done, stored = await step(), asyncio.Event()
                self._waiting.append((done, stored))
                self._news.set()
                await stored.wait()

        async with self.db.read() as tx:
            found = await runs.with_ids(tx, [self.job.run_pk])
        if not found:
            raise _Lost
        async with _STEPS[self.job.kind](self.db, self.caller, self.job, found[0]) as steps:
            todo = iter(steps)
            async with asyncio.TaskGroup() as group:
                for _ in range(self.job.request["max_concurrency"]):
                    group.create_task(take(todo))

    async def _keep_storing(self) -> None:
        """Also renews the lease, and so notices a cancel."""
        while not self._is_over:
            self._news.clear()
            batch, self._waiting = self._waiting, []
            await _to_the_end(asyncio.create_task(self._store([done for done, _ in batch])))
            for _, stored in batch:
                stored.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(_RENEW_SECONDS):
                    await self._news.wait()

    async def _store(self, batch: list[Done]) -> None:
        db, job = self.db, self.job
        spent = (
            len(batch),
            sum(done.input_tokens for done in batch),
            sum(done.output_tokens for done in batch),
        )
        async with db.write() as tx:
            await accounts.lock_dataset(tx, self.caller.dataset_id)
            if not await jobs.change_held(tx, job, spent, lease_until=db.now() + LEASE):
                raise _Lost
            [run] = await runs.with_ids(tx, [job.run_pk])
            if run.status == "pending":
                await runs.change(tx, run.id, status="in_progress")
            if not batch:
                return
            origin = {"source": "judge" if job.kind == "judge" else "harness", "digest": mark(job)}
            await results.record(
                tx, self.caller, db.now(), run, [row for d in batch for row in d.rows], **origin
            )
            # Adding a large run up takes long, so it gets at most a tenth of the time.
            if (began := time.monotonic()) >= self._next_totals:
                await tallies.rebuild(tx, run)
                self._next_totals = began + max(1.0, 10 * (time.monotonic() - began))

    async def _end(self, error: str | None) -> None:
        async with self.db.write() as tx:
            await accounts.lock_dataset(tx, self.caller.dataset_id)
            status = "failed" if error else "completed"
            if await jobs.change_held(tx, self.job, status=status, error=error, lease_until=None):
                await job_records.settle(tx, self.job, completed=error is None)
