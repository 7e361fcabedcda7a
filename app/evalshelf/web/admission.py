"""Bounds the memory that requests take. What does not fit is told to come back, with 503."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Unavailable

REQUESTS = 256
# Bodies that are parsed, which takes ten times their size. Small ones fit beside the largest.
WORKING_BYTES = limits.BODY_BYTES + 4 * 2**20
_WAIT_SECONDS = 20
_BUSY = "The server is busy. Nothing was stored; try again shortly."


@dataclass
class Capacity:
    # The largest OTLP body.
    otlp_bytes: int = limits.OTLP_BYTES
    requests: int = 0
    buffered: int = 0
    working: int = 0
    freed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def most_buffered(self) -> int:
        """Of bodies that are arriving, or wait for their turn. An upload fits beside the largest export."""
        return max(2 * limits.BODY_BYTES, self.otlp_bytes) + limits.BODY_BYTES

    @asynccontextmanager
    async def ticket(self) -> AsyncIterator["Ticket"]:
        ticket = Ticket(self)
        try:
            yield ticket
        finally:
            self.requests -= ticket.entered
            self.buffered -= ticket.buffered
            self.working -= ticket.working
            if ticket.working:
                self.freed.set()
                self.freed = asyncio.Event()


@dataclass
class Ticket:
    """What one request holds."""

    capacity: Capacity
    entered: bool = False
    buffered: int = 0
    working: int = 0

    def enter(self) -> None:
        if self.capacity.requests >= REQUESTS:
            raise Unavailable(_BUSY)
        self.capacity.requests += 1
        self.entered = True

    def buffer(self, size: int) -> None:
        """Makes room for a body of this size in all."""
        if (more := size - self.buffered) > 0:
            if self.capacity.buffered + more > self.capacity.most_buffered:
                raise Unavailable(_BUSY)
            self.capacity.buffered += more
            self.buffered = size

    async def work_on(self, size: int) -> None:
        size = min(size, limits.BODY_BYTES)
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                while self.capacity.working + size > WORKING_BYTES:
                    await self.capacity.freed.wait()
        except TimeoutError:
            raise Unavailable(_BUSY) from None
        self.capacity.working += size
        self.working += size
