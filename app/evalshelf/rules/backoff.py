"""How long to wait before trying a request again."""

import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

LONGEST = 60.0


def delay(attempt: int, retry_after: str | None = None) -> float:
    """Seconds: what Retry-After asks for, else a doubling wait with jitter. `attempt` counts from 1."""
    asked = None
    with suppress(ValueError):
        text = (retry_after or "").strip()
        asked = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    backoff = 0.25 * 2**attempt * random.uniform(0.75, 1)
    return min(LONGEST, backoff if asked is None else max(asked, 0.0))
