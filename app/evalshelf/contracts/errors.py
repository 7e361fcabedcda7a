"""The errors that services raise, and the envelope that carries them."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from evalshelf.contracts import limits
from evalshelf.contracts.base import Output, optional

# For a fault of our own, whose details are not for the caller.
INTERNAL = "Something went wrong on the server. Its log has the details."
BUSY = "The server is busy. Nothing was stored; try again shortly."


class Detail(Output):
    line: int | None = optional()
    field: str | None = optional()
    message: str

    def __str__(self) -> str:
        place = ", ".join(filter(None, [f"line {self.line}" if self.line else None, self.field]))
        return f"{place}: {self.message}" if place else self.message


class ErrorEnvelope(Output):
    status: Literal["error"] = "error"
    errorType: str
    error: str
    details: list[Detail] | None = optional()
    request_id: str | None = optional("Finds this error in the server's log.")


class EvalshelfError(Exception):
    status: ClassVar[int] = 500
    error_type: ClassVar[str] = "internal"
    retry_after: ClassVar[int | None] = None
    request_id: str | None = None

    def __init__(self, message: str, details: Sequence[Detail] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.details = list(details[: limits.ERROR_DETAILS])

    @classmethod
    def listing(cls, details: Sequence[Detail]) -> Self:
        """An error whose message is its first detail, so that one line is enough to act on."""
        more = f" (and {len(details) - 1:,} more)" if len(details) > 1 else ""
        return cls(f"{details[0]}{more}", details)

    @classmethod
    def at(cls, field: str, message: str) -> Self:
        return cls.listing([Detail(field=field, message=message)])

    @staticmethod
    def from_envelope(envelope: ErrorEnvelope) -> "EvalshelfError":
        kinds = {kind.error_type: kind for kind in EvalshelfError.__subclasses__()}
        error = kinds.get(envelope.errorType, EvalshelfError)(envelope.error, envelope.details or ())
        error.request_id = envelope.request_id
        return error

    @staticmethod
    def type_of(status: int) -> str:
        kinds = {kind.status: kind for kind in EvalshelfError.__subclasses__()}
        return kinds.get(status, BadData if status < 500 else EvalshelfError).error_type

    @property
    def message_with_id(self) -> str:
        """For where there is only a text to show."""
        return f"{self.message} (request {self.request_id})" if self.request_id else self.message

    @property
    def message_for_people(self) -> str:
        """They need the id only to report a fault of the server's."""
        return self.message_with_id if self.status >= 500 else self.message

    def envelope(self) -> ErrorEnvelope:
        return ErrorEnvelope(
            errorType=self.error_type,
            error=self.message,
            details=self.details or None,
            request_id=self.request_id,
        )


class BadData(EvalshelfError):
    status, error_type = 400, "bad_data"


class Unauthorized(EvalshelfError):
    status, error_type = 401, "unauthorized"


class Forbidden(EvalshelfError):
    status, error_type = 403, "forbidden"


class NotFound(EvalshelfError):
    status, error_type = 404, "not_found"


class Conflict(EvalshelfError):
    status, error_type = 409, "conflict"


class PreconditionFailed(EvalshelfError):
    status, error_type = 412, "precondition_failed"


class TooLarge(EvalshelfError):
    status, error_type = 413, "too_large"


class Unsupported(BadData):
    status = 415


class Invalid(EvalshelfError):
    status, error_type = 422, "invalid"


class RateLimited(EvalshelfError):
    status, error_type = 429, "rate_limited"
    retry_after: ClassVar[int] = 300


class Unavailable(EvalshelfError):
    status, error_type, retry_after = 503, "unavailable", 2


class Unreachable(Unavailable):
    """The client got no answer from Evalshelf."""
