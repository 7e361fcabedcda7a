"""The engines that a database has, and SQLite's."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import URL, Connection, event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from evalshelf.store import sqlite_cursor

WAIT_SECONDS = 30


class Engines(NamedTuple):
    reader: AsyncEngine
    writer: AsyncEngine
    # For the health check, which must not wait behind requests.
    checker: AsyncEngine


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def pooled(url: URL, connections: int, **options: Any) -> AsyncEngine:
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


def sqlite(file: Path) -> Engines:
    url = URL.create("sqlite+aiosqlite", database=str(file))
    writer = _sqlite(url, 1)

    # One writer that takes the lock up front: a read-then-write can then never lose an update.
    @event.listens_for(writer.sync_engine, "begin")
    def start(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    # Ending a read cannot fail, so nothing is left to roll back after it.
    return Engines(_sqlite(url, 8, pool_reset_on_return=None), writer, _sqlite(url, 1))


def _sqlite(url: URL, connections: int, **options: Any) -> AsyncEngine:
    given = {"timeout": WAIT_SECONDS, "isolation_level": None, "factory": sqlite_cursor.Connection}
    engine = pooled(url, connections, connect_args=given, **options)
    engine.dialect.execution_ctx_cls = sqlite_cursor.Context

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        cursor = connection.cursor()
        # The page's size holds only for a new file.
        for pragma in ("page_size=8192", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()
        # SQLite's own lower() knows ASCII only.
        connection.create_function("lower", 1, lambda value: value and value.lower(), deterministic=True)

    return engine
