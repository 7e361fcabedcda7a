"""Lets heavy reads take turns, so that they leave connections, memory and time for the light ones."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalshelf.contracts.errors import BUSY, Unavailable

_AT_ONCE, _MOST_WAITING, _WAIT_SECONDS = 2, 64, 60


class Turns:
    def __init__(self) -> None:
        self._free, self._waiting = asyncio.Semaphore(_AT_ONCE), 0

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        if self._waiting >= _MOST_WAITING:
            raise Unavailable(BUSY)
        self._waiting += 1
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                await self._free.acquire()
        except TimeoutError:
            raise Unavailable(BUSY) from None
        finally:
            self._waiting -= 1
        try:
            yield
        finally:
            self._free.release()
