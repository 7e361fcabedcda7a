"""One worker's hold on one job: it takes the steps, stores their results, and keeps the job its own."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from evalshelf.contracts.errors import INTERNAL, Conflict, Invalid, NotFound, Unavailable
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import SECOND
from evalshelf.rules.costs.usage import tokens_of
from evalshelf.rules.runs.incoming import Results
from evalshelf.services.common.threads import to_the_end
from evalshelf.services.jobs.jobs import set_run_status
from evalshelf.services.jobs.steps import Kinds, LeaseLost, Shift, Step, StepResult, Work
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import findings, jobs, replays
from evalshelf.store.database import Database
from evalshelf.store.jobs import Progress
from evalshelf.store.tables import JobRow

logger = logging.getLogger("evalshelf")


class Worker(NamedTuple):
    """Times are in nanoseconds."""

    db: Database
    kinds: Kinds
    lease: int
    patience: int
    began_at: int


class Lease:
    def __init__(self, worker: Worker, caller: Caller, job: JobRow) -> None:
        self.worker, self.db, self.caller, self.job = worker, worker.db, caller, job
        is_resumed = job.claims > 1 or job.created_at < worker.began_at
        self._shift = Shift(self.db, caller, job, self._keep, worker.patience / SECOND, is_resumed)
        self._unstored: list[tuple[StepResult, asyncio.Event]] = []
        self._wake, self._is_over = asyncio.Event(), False

    async def work(self) -> None:
        try:
            await self._attempt()
        except (LeaseLost, Unavailable):
            pass  # If the job still exists, its lease runs out and a worker resumes it.
        except asyncio.CancelledError:
            with suppress(Unavailable):
                async with self.db.write() as tx:
                    await jobs.hand_back(tx, self.job)
            raise
        except Exception:
            logger.exception("The job %s could not be ended", self.job.id)

    async def _attempt(self) -> None:
        try:
            async with self._shift.closing, asyncio.TaskGroup() as group:
                group.create_task(self._keep_storing())
                work = await self.worker.kinds[self.job.kind](self._shift)
                while await self._take_steps(work):
                    pass
                self._is_over = True
                self._wake.set()
            await self._complete(work)
        except Exception as error:
            await self._fail(error)

    async def _take_steps(self, work: Work) -> bool:
        """Whether any were due."""

        async def take(todo: Iterator[Step]) -> None:
            for step in todo:
                await step()

        done, steps = await work.due()
        async with self.db.write() as tx:
            await jobs.expect(tx, self.job, done, len(steps))
        todo = iter(steps)
        async with asyncio.TaskGroup() as group:
            for _ in range(self.job.concurrency):
                group.create_task(take(todo))
        return bool(steps)

    async def _keep(self, result: StepResult) -> None:
        self._unstored.append((result, stored := asyncio.Event()))
        self._wake.set()
        await stored.wait()

    async def _keep_storing(self) -> None:
        """Also renews the lease, and so notices a cancel within a second."""
        while not self._is_over:
            self._wake.clear()
            # So that a failing step or a shutdown loses no finished trial.
            await to_the_end(self._store())
            with suppress(TimeoutError):
                async with asyncio.timeout(min(1.0, self.worker.lease / SECOND / 5)):
                    await self._wake.wait()

    async def _store(self) -> None:
        taken, self._unstored = self._unstored, []
        batch = [result for result, _ in taken]
        trials = {key: trial for step in batch for key, trial in step.results.trials.items()}
        of_judges = [use for step in batch for use in step.usage]
        used = [*of_judges, *(use for trial in trials.values() for use in trial.usage)]
        progress = Progress(sum(step.is_last_of_step for step in batch), *tokens_of(used))
        scores = [score for step in batch for score in step.results.scores]
        async with RunWriter.open(self.db, self.caller) as writer:
            await self._renew(writer, progress)
            coming = [step.replay for step in batch if step.replay]
            await replays.mark(writer.tx, self.caller.dataset_id, coming, writer.now)
            await jobs.add_usage(writer.tx, self.job.id, of_judges)
            found = {subject: one for step in batch for subject, one in step.findings.items()}
            await findings.put(writer.tx, self.job.id, found)
            if self.job.fills_run:
                if (run := await self._shift.run(writer.tx)).status == "pending":
                    await writer.set_status(run, "in_progress")
                if trials or scores:
                    await writer.record(run, Results(trials, scores))
        for _, stored in taken:
            stored.set()

    async def _renew(self, writer: RunWriter, progress: Progress) -> None:
        until = writer.now + self.worker.lease
        if not await jobs.renew(writer.tx, self.job, until, progress, self._shift.waiting):
            raise LeaseLost

    async def _complete(self, work: Work) -> None:
        async with RunWriter.open(self.db, self.caller) as writer:
            # First, since the ending may change the run.
            await self._renew(writer, Progress(0, 0, 0))
            await jobs.end(writer.tx, self.job, *await work.end(writer))
            await set_run_status(writer, self.job, "completed")

    async def _fail(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, LeaseLost | Unavailable):
            raise error from None
        if isinstance(error, Invalid | Conflict | NotFound):
            reason = error.message
        else:
            logger.exception("The job %s failed", self.job.id)
            reason = INTERNAL
        try:
            # What was answered must not be asked again: a crash would be resumed away.
            if self._unstored:
                await self._store()
        finally:
            async with RunWriter.open(self.db, self.caller) as writer:
                if await jobs.end(writer.tx, self.job, reason, None):
                    await set_run_status(writer, self.job, "failed")
