"""Tells a database that hangs from one that is working on a slow statement."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import psycopg

# How long an answer is waited for before the database is asked whether it still answers at all.
_QUIET_SECONDS = 2
# Long, since a wrong "no" ends every slow statement.
_PROBE_SECONDS = 8


class Connection(psycopg.AsyncConnection[Any]):
    # Asked again and again during a long wait. Without it, a long wait ends the connection.
    is_worth_waiting: Callable[[], Awaitable[bool]] | None = None

    async def wait(self, *args: Any, **options: Any) -> Any:
        """Everything that the driver sends and receives goes through here."""
        watching: list[asyncio.Task[None]] = []
        timer = asyncio.get_running_loop().call_later(
            _QUIET_SECONDS, lambda: watching.append(asyncio.create_task(self._watch()))
        )
        try:
            return await super().wait(*args, **options)
        finally:
            timer.cancel()
            for task in watching:
                task.cancel()

    async def _watch(self) -> None:
        while self.is_worth_waiting and await self.is_worth_waiting():
            await asyncio.sleep(_QUIET_SECONDS)
        # Whoever waits then learns that the connection is lost. Closing it would leave them waiting.
        with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(self.fileno())) as held:
            held.shutdown(socket.SHUT_RDWR)


class Probe:
    """Asks on a new connection, once for all who wait at the time."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters = parameters
        self._asking: asyncio.Task[bool] | None = None

    async def answers(self) -> bool:
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask())
        return await asyncio.shield(self._asking)

    async def _ask(self) -> bool:
        deadline = asyncio.get_running_loop().time() + _PROBE_SECONDS

        async def is_in_time() -> bool:
            return asyncio.get_running_loop().time() < deadline

        # A refusal, such as for too many connections, is an answer too.
        with suppress(psycopg.Error):
            patient: dict[str, Any] = self._parameters | {"connect_timeout": _PROBE_SECONDS}
            async with await Connection.connect(autocommit=True, **patient) as connection:
                # A pooler lets a client in without asking the database.
                connection.is_worth_waiting = is_in_time
                await connection.execute("SELECT 1")
            return True
        return await is_in_time()
