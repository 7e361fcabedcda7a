"""Tells a database that hangs from one that is working on a slow statement."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import psycopg

# How long an answer is waited for before the database is asked whether it still answers at all.
_QUIET_SECONDS = 2
# Long, since a wrong "no" ends every slow statement.
_PROBE_SECONDS = 8
Patience = Callable[[], Awaitable[bool]]


class Connection(psycopg.AsyncConnection[Any]):
    # Asked again and again during a long wait. Without it, a long wait ends the connection.
    is_worth_waiting: Patience | None = None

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
        self._parameters: dict[str, Any] = parameters | {"connect_timeout": _PROBE_SECONDS}
        self._asking: asyncio.Task[bool] | None = None

    async def answers(self) -> bool:
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask())
        return await asyncio.shield(self._asking)

    async def _ask(self) -> bool:
        """It sends no statement, which a pooler would queue behind the very ones that are slow."""
        began = time.monotonic()
        try:
            connection = await psycopg.AsyncConnection.connect(**self._parameters)
        except psycopg.Error:
            # A refusal, such as for too many connections, is an answer too.
            return time.monotonic() - began < _PROBE_SECONDS
        await connection.close()
        return True


def for_a_while() -> Patience:
    """For a first statement, since a pooler lets a client in without asking the database."""
    end = time.monotonic() + _PROBE_SECONDS

    async def is_in_time() -> bool:
        return time.monotonic() < end

    return is_in_time
