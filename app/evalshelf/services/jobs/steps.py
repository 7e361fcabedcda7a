"""What a kind of job gives the worker: its steps, each of which returns one trial's results."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from evalshelf.rules.common.access import Caller
from evalshelf.rules.runs.incoming import Results
from evalshelf.store.database import Database
from evalshelf.store.tables import JobRow, RunRow


class StepResult(NamedTuple):
    results: Results
    input_tokens: int = 0
    output_tokens: int = 0


Step = Callable[[], Awaitable[StepResult]]
# Opens a job's endpoint, and gives the steps that are due. Once they are stored it is asked again, until it
# gives none, so later steps can depend on the results of earlier ones.
Steps = Callable[[Database, Caller, JobRow, RunRow], AbstractAsyncContextManager[Sequence[Step]]]
StepsByKind = Mapping[str, Steps]


def mark(job: JobRow) -> str:
    """Kept on each score, so that a resumed job can tell its own from an earlier pass's."""
    return f"job-{job.id}"
