"""Transactions."""

import asyncio
import re
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import exc, make_url, text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from evalshelf.contracts.errors import Invalid, Unavailable
from evalshelf.store import engines, faults
from evalshelf.store.turns import Turns

T = TypeVar("T")
Tx = AsyncConnection
_CHECK_SECONDS, _SERVING_SECONDS = 4, 300
_NO_ANSWER = "The database does not answer."
_URL_FORMS = "sqlite:////path/to/file.db or postgresql://user:password@host/name"


@dataclass(frozen=True)
class Database:
    """A task never holds two connections: one that waited for a second could starve the pool for all."""

    reader: AsyncEngine
    writer: AsyncEngine
    checker: AsyncEngine
    now: Callable[[], int] = time.time_ns
    # Of a transaction.
    longest_seconds: float | None = None
    _open: dict[object, Tx] = field(default_factory=dict)
    _turns: Turns = field(default_factory=Turns)
    _checks: list[asyncio.Task[Any]] = field(default_factory=list)

    @classmethod
    def at(cls, url: str) -> Self:
        if re.match(r"postgres(ql)?(\+\w+)?://", url):
            return cls(*_postgresql(url))
        try:
            parsed = make_url(url)
        except (exc.ArgumentError, ValueError):
            raise Invalid(f"The database URL is not of the form {_URL_FORMS}.") from None
        if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
            raise Invalid(f"The database URL must be {_URL_FORMS}.")
        return cls.in_file(Path(str(parsed.database)))

    @classmethod
    def in_file(cls, file: Path) -> Self:
        return cls(*engines.sqlite(file))

    @property
    def is_sqlite(self) -> bool:
        return self.writer.dialect.name == "sqlite"

    def for_serving(self) -> Self:
        """One stuck statement can hang alone. A migration or a copy, though, takes as long as it takes."""
        return self if self.is_sqlite else replace(self, longest_seconds=_SERVING_SECONDS)

    def read(self) -> AbstractAsyncContextManager[Tx]:
        """One consistent snapshot. Inside another transaction it is that one, so services can share it."""
        tx = self._open.get(asyncio.current_task())
        return nullcontext(tx) if tx else self._begin(self.reader)

    @asynccontextmanager
    async def read_much(self) -> AsyncIterator[Tx]:
        """For work that grows with a run or a trace. It waits for its turn before it takes a connection."""
        async with (
            nullcontext() if asyncio.current_task() in self._open else self._turns.take(),
            self.read() as tx,
        ):
            yield tx

    def write(self) -> AbstractAsyncContextManager[Tx]:
        """All or nothing, and on disk when the block ends."""
        if asyncio.current_task() in self._open:
            raise RuntimeError("A write cannot begin inside another transaction.")
        return self._begin(self.writer)

    @asynccontextmanager
    async def rehearse(self) -> AsyncIterator[Tx]:
        """A write that is taken back at its end."""
        async with self.write() as tx:
            yield tx
            await tx.rollback()

    @asynccontextmanager
    async def _begin(self, engine: AsyncEngine) -> AsyncIterator[Tx]:
        task = asyncio.current_task()
        async with _transaction(engine, self.longest_seconds) as self._open[task]:
            try:
                yield self._open[task]
            finally:
                del self._open[task]

    async def check(self, reading: Callable[[Tx], Awaitable[T]]) -> T:
        """A read that waits behind no request, and ends in time even if the database hangs."""

        async def read() -> T:
            async with self._begin(self.checker) as tx:
                return await reading(tx)

        def forget(_: object) -> None:
            self._checks.remove(task)
            if not task.cancelled():
                task.exception()

        self._checks.append(task := asyncio.create_task(read()))
        task.add_done_callback(forget)
        if (await asyncio.wait([task], timeout=_CHECK_SECONDS))[0]:
            return task.result()
        # The oldest goes on, or a connection that takes longer than this would never be made.
        if task is not self._checks[0]:
            task.cancel()
        raise Unavailable(_NO_ANSWER)

    async def ping(self) -> None:
        await self.check(lambda tx: tx.execute(text("SELECT 1 FROM tenant LIMIT 1")))

    async def close(self) -> None:
        for task in self._checks:
            task.cancel()
        for engine in (self.reader, self.writer, self.checker):
            await engine.dispose()


def _postgresql(url: str) -> engines.Engines:
    try:
        from evalshelf.store.postgresql.connections import Source
    except ImportError:
        raise Unavailable("PostgreSQL needs an extra: install Evalshelf as 'evalshelf[postgres]'.") from None
    return Source(url).engines()


async def lock_installation(tx: Tx) -> None:
    """Orders writes that have no row to lock, such as a migration. SQLite has only one writer anyway."""
    if tx.dialect.name != "sqlite":
        await tx.execute(text("SELECT pg_advisory_xact_lock(hashtext('evalshelf'))"))


@asynccontextmanager
async def _transaction(engine: AsyncEngine, seconds: float | None) -> AsyncIterator[Tx]:
    limit = asyncio.timeout(seconds)
    try:
        async with limit, engine.begin() as tx:
            yield tx
    except exc.TimeoutError:
        raise Unavailable(
            "The server or its database is busy. Nothing was stored; try again shortly."
        ) from None
    except TimeoutError:
        if limit.expired():
            raise Unavailable(f"{_NO_ANSWER} A write is stored whole or not at all.") from None
        raise
    except (exc.DBAPIError, sqlite3.Error) as error:
        if known := faults.meaning(error):
            raise known from error
        raise
