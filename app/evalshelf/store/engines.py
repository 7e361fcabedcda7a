"""A reading and a writing engine for each kind of database."""

from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from evalshelf.contracts.errors import Unavailable

WAIT_SECONDS = 30


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _engine(url: URL, connections: int, **options: Any) -> AsyncEngine:
    return create_async_engine(
        url,
        pool_size=connections,
        max_overflow=0,
        pool_timeout=WAIT_SECONDS,
        pool_use_lifo=True,
        json_serializer=to_json,
        json_deserializer=msgspec.json.decode,
        hide_parameters=True,
        **options,
    )


def sqlite(file: Path) -> tuple[AsyncEngine, AsyncEngine]:
    url = URL.create("sqlite+aiosqlite", database=str(file))
    # One writer that takes the lock up front: a read-then-write can then never lose an update.
    return _sqlite(url, 8, "BEGIN"), _sqlite(url, 1, "BEGIN IMMEDIATE")


def _sqlite(url: URL, connections: int, begin: str) -> AsyncEngine:
    engine = _engine(url, connections, connect_args={"timeout": WAIT_SECONDS, "isolation_level": None})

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


def postgresql(url: URL) -> tuple[AsyncEngine, AsyncEngine]:
    """Writers lock the rows that they depend on, and then read what is newest. Readers get one snapshot."""
    try:
        import asyncpg
    except ImportError:
        raise Unavailable("PostgreSQL needs an extra: install Evalshelf as 'evalshelf[postgres]'.") from None
    url = url.set(drivername="postgresql")

    async def connect() -> Any:
        # The driver reads the URL itself, since it knows libpq's options, such as sslmode.
        try:
            connection = await asyncpg.connect(url.render_as_string(hide_password=False), timeout=10)
            await connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
        except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise Unavailable(f"The database cannot be reached: {str(error) or 'timed out'}.") from error
        return connection

    options = {"async_creator": connect, "pool_pre_ping": True}
    named = url.set(drivername="postgresql+asyncpg")
    return (
        _engine(named, 8, isolation_level="REPEATABLE READ", **options),
        _engine(named, 4, isolation_level="READ COMMITTED", **options),
    )
