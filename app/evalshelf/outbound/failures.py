"""The ways in which a call fails, by whose fault it is."""

from evalshelf.contracts.errors import Invalid


class CallFailed(Exception):
    """This call failed, and the next may not. It becomes an agent error or an evaluator error."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Doubtful(CallFailed):
    """It is this call's own failure only if other calls work: a timeout, or a refusal in unknown words."""


class Garbled(CallFailed):
    """What came back is not in the endpoint's protocol. No model can cause that, but an agent can."""


class EndpointUnusable(Invalid):
    """Every call would fail in the same way, so the job stops."""


class NotServed(EndpointUnusable):
    """The provider stayed down or overloaded for longer than a job waits."""

    def __init__(self, message: str, asked_wait: float | None = None, may_have_run: bool = False) -> None:
        super().__init__(message)
        self.asked_wait, self.may_have_run = asked_wait, may_have_run
