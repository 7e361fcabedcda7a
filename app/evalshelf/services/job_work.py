"""What the two kinds of job give a worker."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from evalshelf.contracts.runs import ResultRow
from evalshelf.rules.access import Caller
from evalshelf.store.database import Database
from evalshelf.store.tables import JobRow, RunRow


class Done(NamedTuple):
    """One trial, run or judged."""

    rows: list[ResultRow]
    input_tokens: int = 0
    output_tokens: int = 0


Step = Callable[[], Awaitable[Done]]
# Opens a job's endpoint, and gives the steps that are not done yet.
Steps = Callable[[Database, Caller, JobRow, RunRow], AbstractAsyncContextManager[Iterable[Step]]]


def mark(job: JobRow) -> str:
    """Kept on each score, so that a resumed job can tell its own from an earlier pass's."""
    return f"job-{job.id}"
