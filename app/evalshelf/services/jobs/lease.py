"""One worker's time on one job: it takes the steps, stores their results, and keeps the job its own."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from evalshelf.contracts.errors import Conflict, Invalid, NotFound, Unavailable
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import SECOND
from evalshelf.rules.runs.incoming import Results
from evalshelf.services.jobs.jobs import end_run
from evalshelf.services.jobs.steps import Step, StepResult, StepsByKind, mark
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import jobs, runs
from evalshelf.store.database import Database
from evalshelf.store.jobs import Progress
from evalshelf.store.tables import JobRow

logger = logging.getLogger("evalshelf")


class LeaseLost(Exception):
    """The job was cancelled or deleted, or another worker took it over."""


@dataclass
class Lease:
    db: Database
    caller: Caller
    job: JobRow
    kinds: StepsByKind
    # In nanoseconds.
    length: int
    # Each waits until it is stored, so that a kill repeats only the calls in flight.
    _waiting: list[tuple[StepResult, asyncio.Event]] = field(default_factory=list)
    _wake: asyncio.Event = field(default_factory=asyncio.Event)
    _is_over: bool = False

    async def work(self) -> None:
        try:
            await self._end(await self._attempt())
        except (LeaseLost, Unavailable):
            pass  # If the job still exists, its lease runs out and a worker resumes it.
        except asyncio.CancelledError:
            with suppress(Unavailable):
                async with self.db.write() as tx:
                    await jobs.hand_back(tx, self.job)
            raise
        except Exception:
            logger.exception("The job %s could not be ended", self.job.id)

    async def _attempt(self) -> str | None:
        """Returns the reason why the job failed, if it did."""
        try:
            async with asyncio.TaskGroup() as group:
                storing = group.create_task(self._keep_storing())
                while await self._take_steps():
                    pass
                self._is_over = True
                self._wake.set()
                await storing
        except ExceptionGroup as errors:
            first: BaseException = errors
            while isinstance(first, BaseExceptionGroup):
                first = first.exceptions[0]
            if isinstance(first, LeaseLost | Unavailable):
                raise first from None
            if isinstance(first, Invalid | Conflict | NotFound):
                return first.message
            logger.exception("The job %s failed", self.job.id)
            return "Something went wrong on the server. Its log has the details."
        return None

    async def _take_steps(self) -> bool:
        """Whether any were due."""

        async def take(todo: Iterator[Step]) -> None:
            for step in todo:
                result, stored = await step(), asyncio.Event()
                self._waiting.append((result, stored))
                self._wake.set()
                await stored.wait()

        async with self.db.read() as tx:
            found = await runs.with_ids(tx, [self.job.run_pk])
        if not found:
            raise LeaseLost
        async with self.kinds[self.job.kind](self.db, self.caller, self.job, found[0]) as steps:
            async with self.db.write() as tx:
                await jobs.expect(tx, self.job, len(steps))
            todo = iter(steps)
            async with asyncio.TaskGroup() as group:
                for _ in range(self.job.concurrency):
                    group.create_task(take(todo))
        return bool(steps)

    async def _keep_storing(self) -> None:
        """Also renews the lease, and so notices a cancel within a second."""
        while not self._is_over:
            self._wake.clear()
            batch, self._waiting = self._waiting, []
            await _to_the_end(asyncio.create_task(self._store([result for result, _ in batch])))
            for _, stored in batch:
                stored.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(1.0, self.length / SECOND / 5)):
                    await self._wake.wait()

    async def _store(self, batch: Sequence[StepResult]) -> None:
        job = self.job
        progress = Progress(
            done=len(batch),
            input_tokens=sum(step.input_tokens for step in batch),
            output_tokens=sum(step.output_tokens for step in batch),
        )
        trials = {key: trial for step in batch for key, trial in step.results.trials.items()}
        scores = [replace(score, digest=mark(job)) for step in batch for score in step.results.scores]
        async with RunWriter.open(self.db, self.caller) as writer:
            if not await jobs.renew(writer.tx, job, writer.now + self.length, progress):
                raise LeaseLost
            [run] = await runs.with_ids(writer.tx, [job.run_pk])
            if run.status == "pending":
                await writer.set_status(run, "in_progress")
            if batch:
                await writer.record(run, Results(trials, scores))

    async def _end(self, error: str | None) -> None:
        async with RunWriter.open(self.db, self.caller) as writer:
            if await jobs.end(writer.tx, self.job, error):
                await end_run(writer, self.job, "failed" if error else "completed")


async def _to_the_end(task: asyncio.Task[None]) -> None:
    """Even if the caller is cancelled, so that a failing step or a shutdown loses no finished trial."""
    try:
        await asyncio.wait([task])
    finally:
        await task
