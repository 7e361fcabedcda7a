"""The two ways in which a call fails."""

from evalshelf.contracts.errors import Invalid


class CallFailed(Exception):
    """This call failed, and the next may not. It becomes an agent error or an evaluator error."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class EndpointUnusable(Invalid):
    """Every call would fail in the same way, so the job stops."""
