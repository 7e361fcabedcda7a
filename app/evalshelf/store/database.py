"""Transactions, and what a failing database means to a caller."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sqlalchemy import exc, make_url, text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from evalshelf.contracts.errors import Conflict, EvalshelfError, Invalid, Unavailable
from evalshelf.store import engines

Tx = AsyncConnection
_URL_FORMS = "sqlite:////path/to/file.db or postgresql://user:password@host/name"


@dataclass(frozen=True)
class Database:
    """A task never holds two connections: one that waited for a second could starve the pool for all."""

    reader: AsyncEngine
    writer: AsyncEngine
    now: Callable[[], int] = time.time_ns
    _open: dict[object, Tx] = field(default_factory=dict)

    @classmethod
    def at(cls, url: str) -> Self:
        try:
            parsed = make_url(url)
        except (exc.ArgumentError, ValueError):
            raise Invalid(f"The database URL is not of the form {_URL_FORMS}.") from None
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            return cls(*engines.postgresql(parsed))
        if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
            raise Invalid(f"The database URL must be {_URL_FORMS}.")
        return cls.in_file(Path(str(parsed.database)))

    @classmethod
    def in_file(cls, file: Path) -> Self:
        return cls(*engines.sqlite(file))

    @property
    def is_sqlite(self) -> bool:
        return self.writer.dialect.name == "sqlite"

    def read(self) -> AbstractAsyncContextManager[Tx]:
        """One consistent snapshot. Inside another transaction it is that one, so services can share it."""
        tx = self._open.get(asyncio.current_task())
        return nullcontext(tx) if tx else self._begin(self.reader)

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
        async with _transaction(engine) as self._open[task]:
            try:
                yield self._open[task]
            finally:
                del self._open[task]

    async def ping(self) -> None:
        async with self.read() as tx:
            await tx.execute(text("SELECT 1 FROM tenant LIMIT 1"))

    async def close(self) -> None:
        await self.reader.dispose()
        await self.writer.dispose()


async def lock_installation(tx: Tx) -> None:
    """Orders writes that have no row to lock, such as a migration. SQLite has only one writer anyway."""
    if tx.dialect.name != "sqlite":
        await tx.execute(text("SELECT pg_advisory_xact_lock(hashtext('evalshelf'))"))


@asynccontextmanager
async def _transaction(engine: AsyncEngine) -> AsyncIterator[Tx]:
    try:
        async with engine.begin() as tx:
            yield tx
    except exc.TimeoutError:
        raise Unavailable("The server is busy. Nothing was stored; try again shortly.") from None
    except (exc.DBAPIError, sqlite3.Error, ConnectionError) as error:
        if known := _meaning(error):
            raise known from error
        raise


def _meaning(error: Exception) -> EvalshelfError | None:
    cause = getattr(error, "orig", error)
    if isinstance(error, exc.IntegrityError):
        return Conflict("Someone else changed or deleted this just now. Nothing was stored.")
    if isinstance(error, ConnectionError) or getattr(error, "connection_invalidated", False):
        return Unavailable("The connection to the database was lost. A write is stored whole or not at all.")
    # PostgreSQL's classes: connection, rollback, resources, lock not available, operator, system.
    state = getattr(cause, "sqlstate", None) or ""
    if isinstance(cause, sqlite3.OperationalError) or state.startswith(("08", "40", "53", "55", "57", "58")):
        return Unavailable(f"The database failed: {cause.__cause__ or cause}. Nothing was stored.")
    if state.startswith(("22", "54")):
        return Invalid(f"The database cannot take one of these values: {cause.__cause__ or cause}.")
    return None
