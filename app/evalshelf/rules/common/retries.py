"""How a request is tried again, by the client and by the server's calls to endpoints alike."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import tenacity

LONGEST = 60.0


def policy(
    attempts: int, after_error: Callable[[BaseException], bool], after_response: Callable[[Any], bool]
) -> dict[str, Any]:
    """Options for tenacity. The last attempt's response is returned, or its error raised."""
    return {
        "retry": tenacity.retry_if_exception(after_error) | tenacity.retry_if_result(after_response),
        "wait": _wait,
        "stop": tenacity.stop_after_attempt(attempts),
        "retry_error_callback": lambda state: state.outcome.result(),
    }


def _wait(state: Any) -> float:
    headers = {} if state.outcome.failed else state.outcome.result().headers
    return delay(state.attempt_number, headers.get("retry-after"))


def delay(attempt: int, retry_after: str | None = None) -> float:
    """Seconds: what Retry-After asks for, else a doubling wait with jitter. `attempt` counts from 1."""
    asked = None
    with suppress(ValueError):
        text = (retry_after or "").strip()
        asked = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    backoff = 0.25 * 2**attempt * random.uniform(0.75, 1)
    return min(LONGEST, backoff if asked is None else max(asked, 0.0))
