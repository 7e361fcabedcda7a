"""How many calls an endpoint gets at once: half as many after a 429, and slowly more again."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# For each call that is allowed at once, so many must work before one more is.
_CALLS_TO_GROW = 4


class Pace:
    def __init__(self) -> None:
        self.limit = math.inf
        self._open, self._worked, self._not_before = 0, 0, 0.0
        self._freed = asyncio.Condition()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._freed:
            await self._freed.wait_for(lambda: self._open < self.limit)
            self._open += 1
        try:
            while (pause := self._not_before - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            yield
        finally:
            self._open -= 1
            async with self._freed:
                self._freed.notify_all()

    def slow_down(self) -> None:
        """During the turn of the call that was refused."""
        self.limit, self._worked = max(1, min(self.limit, self._open) // 2), 0

    def hold_back(self, seconds: float) -> None:
        """Every call, since a rate limit is the key's and not one call's."""
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def worked(self) -> None:
        self._worked += 1
        if self._worked >= _CALLS_TO_GROW * self.limit:
            self.limit, self._worked = self.limit + 1, 0
