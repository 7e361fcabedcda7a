"""The two clients."""

from evalshelf.client.operations.cases import CaseOperations
from evalshelf.client.operations.runs import RunOperations
from evalshelf.client.operations.scores import ScoreOperations
from evalshelf.client.operations.sets import SetOperations
from evalshelf.client.operations.traces import TraceOperations
from evalshelf.client.transport import Awaiting, Blocking


class _Operations(SetOperations, CaseOperations, RunOperations, ScoreOperations, TraceOperations):
    pass


class Client(Blocking, _Operations):
    """Evalshelf's API. A refusal raises the matching class of `evalshelf.errors`."""


class AsyncClient(Awaiting, _Operations):
    """`Client`, with methods to await."""
