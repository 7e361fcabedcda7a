"""What the log and the metrics say of each request. It names routes and kinds, never what was sent."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from evalshelf.contracts.errors import INTERNAL, EvalshelfError, Unavailable
from evalshelf.services.traces.ingest import Received

logger = logging.getLogger("evalshelf")
# Asked every few seconds, or with every page.
_ROUTINE = "/healthz", "/metrics", "/static/"


@dataclass
class Entry:
    method: str
    # With its placeholders, since a path holds names.
    route: str = "unknown"
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    # 0 if the client left before an answer.
    status: int = 0
    seconds: float = 0
    error: EvalshelfError | None = None
    fault: Exception | None = None
    received: Received | None = None

    def fail(self, exception: Exception) -> EvalshelfError:
        """What the caller is told."""
        self.error = exception if isinstance(exception, EvalshelfError) else EvalshelfError(INTERNAL)
        self.error.request_id = self.id
        if self.error.status == 500:
            self.fault = exception
        return self.error

    @property
    def refusal(self) -> str | None:
        """Also where a library has answered, and raised nothing."""
        if self.error:
            return self.error.error_type
        return EvalshelfError.type_of(self.status) if self.status >= 400 else None


@dataclass(frozen=True)
class Journal:
    readers: Sequence[Callable[[Entry], None]] = ()

    @contextmanager
    def entry(self, method: str) -> Iterator[Entry]:
        entry, began = Entry(method), time.perf_counter()
        try:
            yield entry
        finally:
            entry.seconds = time.perf_counter() - began
            for read in (_log, *self.readers):
                read(entry)
            # Their tracebacks lead back to the request, whose body would then wait for the collector.
            entry.error = entry.fault = None


def _log(entry: Entry) -> None:
    refusal, said = entry.refusal, f"{entry.method} {entry.route}: {entry.status}"
    if refusal is None and (not logger.isEnabledFor(logging.DEBUG) or entry.route.startswith(_ROUTINE)):
        return
    level = logging.ERROR if entry.fault else logging.INFO if refusal else logging.DEBUG
    said += f" {refusal}" if refusal else ""
    if isinstance(entry.error, Unavailable):
        # The only message that is about the server, and not about what was sent.
        level, said = logging.WARNING, f"{said}: {entry.error}"
    fields = {
        "request_id": entry.id,
        "method": entry.method,
        "route": entry.route,
        "status": entry.status,
        "error_type": refusal,
        "duration_ms": round(entry.seconds * 1000, 1),
    }
    logger.log(level, "%s (request %s)", said, entry.id, exc_info=entry.fault, extra={"fields": fields})
