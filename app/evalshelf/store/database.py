"""Engines and transactions."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
from sqlalchemy import URL, Connection, event, exc, make_url, text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from evalshelf.contracts.errors import Conflict, Invalid, Unavailable

Tx = AsyncConnection
WAIT_SECONDS = 30


@dataclass(frozen=True)
class Database:
    reader: AsyncEngine
    writer: AsyncEngine
    now: Callable[[], int] = time.time_ns

    @classmethod
    def at(cls, url: str) -> Self:
        try:
            parsed = make_url(url)
        except exc.ArgumentError:
            raise Invalid("The database URL is not of the form sqlite:////path/to/file.db.") from None
        if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
            raise Invalid("The database URL must name a SQLite file: sqlite:////path/to/file.db.")
        return cls.in_file(Path(str(parsed.database)))

    @classmethod
    def in_file(cls, file: Path) -> Self:
        url = URL.create("sqlite+aiosqlite", database=str(file))
        # One writer that takes the lock up front: a read-then-write can then never lose an update.
        return cls(reader=_sqlite(url, 8, "BEGIN"), writer=_sqlite(url, 1, "BEGIN IMMEDIATE"))

    def read(self) -> AbstractAsyncContextManager[Tx]:
        """One consistent snapshot."""
        return _transaction(self.reader)

    def write(self) -> AbstractAsyncContextManager[Tx]:
        """All or nothing, and on disk when the block ends."""
        return _transaction(self.writer)

    async def ping(self) -> None:
        async with self.read() as tx:
            await tx.execute(text("SELECT 1 FROM tenant LIMIT 1"))

    async def close(self) -> None:
        await self.reader.dispose()
        await self.writer.dispose()


@asynccontextmanager
async def _transaction(engine: AsyncEngine) -> AsyncIterator[Tx]:
    try:
        async with engine.begin() as tx:
            yield tx
    except exc.TimeoutError:
        raise Unavailable("The server is busy. Nothing was stored; try again shortly.") from None
    except exc.IntegrityError as error:
        raise Conflict("Someone else changed or deleted this just now. Nothing was stored.") from error
    except exc.OperationalError as error:
        raise Unavailable(f"The database failed: {error.orig}. Nothing was stored.") from error


def _sqlite(url: URL, connections: int, begin: str) -> AsyncEngine:
    engine = create_async_engine(
        url,
        pool_size=connections,
        max_overflow=0,
        pool_timeout=WAIT_SECONDS,
        pool_use_lifo=True,
        connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        cursor = connection.cursor()
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()
        # SQLite's own lower() knows ASCII only.
        connection.create_function("lower", 1, lambda value: value and value.lower(), deterministic=True)

    @event.listens_for(engine.sync_engine, "begin")
    def start(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine
