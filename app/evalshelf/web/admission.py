"""Bounds the memory that requests take. What does not fit is told to come back, with 503."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BUSY, BadData, Unavailable

# Of those that read, and as many of those that write.
REQUESTS = 256
# A form always has room. A small body has room that no large one can take.
_TINY, _SMALL, _ROOM_FOR_SMALL = 2**16, 2**20, 16 * 2**20
# Of bodies that are parsed, which takes ten times their size; by whether they are small.
_WORKING_BYTES = {True: 4 * 2**20, False: limits.BODY_BYTES + 4 * 2**20}
_WAIT_SECONDS = 20
# Two bytes of a table can be a score.
CELL_WEIGHT = 60
# A body may pause for so long, and must otherwise come at this many bytes a second.
PAUSE_SECONDS, _SLOWEST = 10.0, 4_000
Receive = Callable[[], Awaitable[Any]]


def weight_of(content: bytes) -> int:
    """The size of a JSON body that takes as much memory to work on."""
    if content.startswith(b"PK"):
        # A zip may unpack to the limit.
        return limits.BODY_BYTES
    cells = 0 if content.startswith(b"{") else sum(map(content.count, (b",", b";", b"\t", b"|")))
    return max(len(content), cells * CELL_WEIGHT)


class Stalled(BadData):
    status = 408


@dataclass
class Capacity:
    # The largest OTLP body.
    otlp_bytes: int = limits.OTLP_BYTES
    # By whether they write.
    requests: Counter[bool] = field(default_factory=Counter)
    buffered: int = 0
    # By whether they are small.
    working: Counter[bool] = field(default_factory=Counter)
    freed: asyncio.Event = field(default_factory=asyncio.Event)

    def check_room(self, size: int, more: int) -> None:
        """For `more` of a body of this size, beside those that are arriving or wait for their turn."""
        # An upload fits beside the largest export.
        most = max(2 * limits.BODY_BYTES, self.otlp_bytes) + limits.BODY_BYTES
        if size > _TINY and self.buffered + more > most + _ROOM_FOR_SMALL * (size <= _SMALL):
            raise Unavailable(BUSY)

    @asynccontextmanager
    async def ticket(self) -> AsyncIterator["Ticket"]:
        ticket = Ticket(self)
        try:
            yield ticket
        finally:
            self.requests.subtract(ticket.entered)
            self.buffered -= ticket.buffered
            if ticket.working:
                self.working.subtract(ticket.working)
                self.freed.set()
                self.freed = asyncio.Event()


@dataclass
class Ticket:
    """What one request holds."""

    capacity: Capacity
    entered: dict[bool, int] = field(default_factory=dict)
    buffered: int = 0
    working: dict[bool, int] = field(default_factory=dict)

    def enter(self, writes: bool) -> None:
        if self.capacity.requests[writes] >= REQUESTS:
            raise Unavailable(BUSY)
        self.capacity.requests[writes] += 1
        self.entered[writes] = 1

    def buffer(self, more: int) -> None:
        """Only what has come takes room, so a body that is merely announced keeps nobody out."""
        self.capacity.check_room(self.buffered + more, more)
        self.capacity.buffered += more
        self.buffered += more

    def watching(self, receive: Receive) -> Receive:
        """Counts the body as it comes, and gives up on one that stops."""
        patience: float | None = PAUSE_SECONDS

        async def received() -> Any:
            nonlocal patience
            began = time.monotonic()
            try:
                async with asyncio.timeout(patience):
                    message = await receive()
            except TimeoutError:
                raise Stalled("The body stopped coming, or came too slowly. Nothing was stored.") from None
            self.buffer(size := len(message.get("body", b"")))
            if patience is not None:
                left = min(PAUSE_SECONDS, patience - (time.monotonic() - began) + size / _SLOWEST)
                patience = left if message.get("more_body") else None
            return message

        return received

    async def work_on(self, size: int) -> None:
        if size <= _TINY:
            return
        size, is_small = min(size, limits.BODY_BYTES), size <= _SMALL
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                while self.capacity.working[is_small] + size > _WORKING_BYTES[is_small]:
                    await self.capacity.freed.wait()
        except TimeoutError:
            raise Unavailable(BUSY) from None
        self.capacity.working[is_small] += size
        self.working[is_small] = self.working.get(is_small, 0) + size
