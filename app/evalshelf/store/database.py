"""Transactions, and what a failing database means to a caller."""

import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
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
    reader: AsyncEngine
    writer: AsyncEngine
    now: Callable[[], int] = time.time_ns
    _held: Tx | None = None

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
        """One consistent snapshot."""
        return nullcontext(self._held) if self._held else _transaction(self.reader)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Self]:
        """A database whose reads all share one snapshot, for a page that asks several services."""
        async with self.read() as tx:
            yield replace(self, _held=tx)

    def write(self) -> AbstractAsyncContextManager[Tx]:
        """All or nothing, and on disk when the block ends."""
        return _transaction(self.writer)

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
