"""What the worker gives a kind of job, and what it gets back: steps, and an ending."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.outbound.terms import Terms
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs.usage import Usage
from evalshelf.rules.runs.incoming import Results
from evalshelf.rules.scoring.findings import Finding, Subject
from evalshelf.services.jobs import endpoints
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import runs
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import JobRow, RunRow

if TYPE_CHECKING:
    from evalshelf.outbound.connection import Connection


class LeaseLost(Exception):
    """The job was cancelled or deleted, or another worker took it over."""


class StepResult(NamedTuple):
    # For the job's run, at once.
    results: Results
    # Kept with the job, until it ends.
    findings: Mapping[Subject, Finding] = MappingProxyType({})
    # That of its judges. The agent's is in the trials.
    usage: Usage = ()
    is_last_of_step: bool = True
    # The trace that the next call will make.
    replay: str | None = None


Step = Callable[[], Awaitable[None]]


class Due(NamedTuple):
    done: int
    steps: Sequence[Step]


class Ending(NamedTuple):
    error: str | None = None
    result: dict[str, Any] | None = None


@dataclass
class Shift:
    """One worker's time on one job."""

    db: Database
    caller: Caller
    job: JobRow
    # Returns once the result is stored, so that a kill repeats only the calls in flight.
    keep: Callable[[StepResult], Awaitable[None]]
    # Seconds for an outage.
    patience: float
    is_resumed: bool
    closing: AsyncExitStack = field(default_factory=AsyncExitStack)
    _connections: dict[str, "Connection"] = field(default_factory=dict)

    async def connect(self, endpoint: NewEndpoint, timeout: float) -> "Connection":
        """An agent and a judge on one endpoint share its rate limit."""
        if endpoint.name not in self._connections:
            terms = Terms(timeout, self.patience, is_resumed=self.is_resumed, has_answered=self.job.done > 0)
            opened = await self.closing.enter_async_context(endpoints.connect(endpoint, terms))
            self._connections[endpoint.name] = opened
        return self._connections[endpoint.name]

    @property
    def waiting(self) -> str | None:
        return next(filter(None, (connection.waiting for connection in self._connections.values())), None)

    async def run(self, tx: Tx) -> RunRow:
        for run in await runs.with_ids(tx, [self.job.run_pk or 0]):
            return run
        raise LeaseLost


class Work(Protocol):
    async def due(self) -> Due:
        """Asked again once its steps are taken, until it gives none. So later ones can depend on earlier."""

    async def end(self, writer: RunWriter) -> Ending:
        """In the transaction that ends the job, if every step was taken."""


Kinds = Mapping[str, Callable[[Shift], Awaitable[Work]]]
