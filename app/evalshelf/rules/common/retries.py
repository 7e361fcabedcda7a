"""How a request is tried again, by the client and by the server's calls to endpoints alike."""

import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import tenacity

LONGEST = 60.0
# During a provider's outage, unless it asks for more.
LONGEST_PATIENT = 15.0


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
    asked = asked_wait({"retry-after": retry_after or ""})
    return min(LONGEST, _backoff(attempt) if asked is None else asked)


def patient_delay(attempt: int, asked: float | None, left: float) -> float:
    """The last try comes when no patience is left. A provider that asks for no wait gets a short one."""
    return max(asked or 0, min(_backoff(attempt), LONGEST_PATIENT if asked is None else 1, left))


def delivery_delay(attempt: int, asked: float | None) -> float:
    """Seconds, from about two up to an hour."""
    return min(3600.0, max(asked or 0, 2.0 ** min(attempt, 13) * random.uniform(0.75, 1)))


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """Seconds. OpenAI and Azure also say it in milliseconds, which is more exact."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError, OverflowError):
            text = headers.get(name, "").strip()
            if text[:1].isdigit():
                return min(float(text) * unit, 1e9)
            return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return None


def _backoff(attempt: int) -> float:
    return 0.25 * 2.0 ** min(attempt, 10) * random.uniform(0.75, 1)
