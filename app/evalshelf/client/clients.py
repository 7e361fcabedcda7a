"""The two clients."""

import asyncio
import time
from collections.abc import Callable

from evalshelf.client.operations.cases import CaseOperations
from evalshelf.client.operations.classification import ClassificationOperations
from evalshelf.client.operations.compare import CompareOperations
from evalshelf.client.operations.jobs import JobOperations
from evalshelf.client.operations.runs import RunOperations
from evalshelf.client.operations.scores import ScoreOperations
from evalshelf.client.operations.sets import SetOperations
from evalshelf.client.operations.traces import TraceOperations
from evalshelf.client.operations.watching import WatchingOperations
from evalshelf.client.transport import Awaiting, Blocking
from evalshelf.contracts.jobs import Job

_POLL_SECONDS = 0.5


class _Operations(
    SetOperations,
    CaseOperations,
    RunOperations,
    CompareOperations,
    JobOperations,
    ScoreOperations,
    ClassificationOperations,
    TraceOperations,
    WatchingOperations,
):
    pass


class Client(Blocking, _Operations):
    """Evalshelf's API. A refusal raises the matching class of `evalshelf.errors`."""

    def wait_for_job(self, job_id: int, on_progress: Callable[[Job], object] = lambda _: None) -> Job:
        """The job, once it has completed or failed."""
        while True:
            on_progress(job := self.get_job(job_id))
            if not job.active:
                return job
            time.sleep(_POLL_SECONDS)


class AsyncClient(Awaiting, _Operations):
    """`Client`, with methods to await."""

    async def wait_for_job(self, job_id: int, on_progress: Callable[[Job], object] = lambda _: None) -> Job:
        """The job, once it has completed or failed."""
        while True:
            on_progress(job := await self.get_job(job_id))
            if not job.active:
                return job
            await asyncio.sleep(_POLL_SECONDS)
