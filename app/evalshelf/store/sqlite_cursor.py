"""Runs a statement in one trip to its connection's thread. SQLAlchemy's own cursor makes four."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy.dialects.sqlite.aiosqlite import SQLiteExecutionContext_aiosqlite
from sqlalchemy.util.concurrency import await_


class _Outcome(NamedTuple):
    rows: list[Any]
    description: Any
    rowcount: int
    lastrowid: int | None


class _Telling(sqlite3.Cursor):
    def fetchall(self) -> Any:
        return _Outcome(super().fetchall(), self.description, self.rowcount, self.lastrowid)


class Connection(sqlite3.Connection):
    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        """A reader's snapshot begins with its first statement, in the same trip."""
        if not self.in_transaction and not sql.startswith("BEGIN"):
            super().execute("BEGIN")
        return self.cursor(_Telling).execute(sql, parameters)


class _Cursor:
    description: Any = None
    rowcount = -1
    lastrowid: int | None = None

    def __init__(self, connection: Any) -> None:
        self._connection, self._rows = connection, iter(list[Any]())

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        outcome = await_(self._connection.execute_fetchall(sql, parameters))
        rows, self.description, self.rowcount, self.lastrowid = outcome
        self._rows = iter(rows)

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        self.rowcount = await_(self._connection.executemany(sql, parameters)).rowcount

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchmany(self, size: int = 1) -> list[Any]:
        return [row for _, row in zip(range(size), self._rows, strict=False)]

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def close(self) -> None:
        """The statement has run to its end."""

    async def _async_soft_close(self) -> None:
        """SQLAlchemy asks this of an asyncio driver's cursor."""


class Context(SQLiteExecutionContext_aiosqlite):
    def create_default_cursor(self) -> Any:
        return _Cursor(self._dbapi_connection.driver_connection)

    def create_server_side_cursor(self) -> Any:
        # This one goes past `Connection.execute`, which would begin its snapshot.
        self.create_default_cursor().execute("SELECT 1")
        return super().create_server_side_cursor()
