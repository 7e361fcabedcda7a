"""Small helpers that the queries share."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import Executable, Insert, Select, Table, func, literal, select
from sqlalchemy.dialects import postgresql, sqlite

from evalshelf.contracts.base import Paging
from evalshelf.store import bulk
from evalshelf.store.database import Tx

T = TypeVar("T")
Values = Mapping[str, Any]
# Well under either database's limit on parameters.
_CHUNK = 5_000


async def every(tx: Tx, query: Executable) -> list[Any]:
    return list((await tx.execute(query)).all())


async def tuples(tx: Tx, query: Executable) -> list[Any]:
    """The driver's own rows, for long results: no names, no JSON decoded, and on SQLite 0 and 1 as truths."""
    with await tx.execute(query) as result:
        cursor: Any = result.cursor
        return list(cursor.fetchall())


async def first(tx: Tx, query: Executable) -> Any:
    return (await tx.execute(query)).first()


async def column(tx: Tx, query: Executable) -> list[Any]:
    return [row[0] for row in await tuples(tx, query)]


async def count(tx: Tx, query: Select[*tuple[Any, ...]]) -> int:
    return await tx.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0


async def page(tx: Tx, query: Select[*tuple[Any, ...]], paging: Paging) -> tuple[int, list[Any]]:
    rows = await every(tx, query.limit(paging.limit).offset(paging.offset))
    is_whole = not paging.offset and len(rows) < paging.limit
    return len(rows) if is_whole else await count(tx, query), rows


def contains(tx: Tx, column: Any, text: str) -> Any:
    """In any letter case. SQLite's LIKE does that itself for ASCII, which saves a call to Python a row."""
    is_native = tx.dialect.name == "sqlite" and text.isascii()
    return (column.contains if is_native else column.icontains)(text, autoescape=True)


async def add(tx: Tx, table: Table, values: Values) -> Any:
    return (await tx.execute(table.insert().returning(table), values)).one()


async def add_all(tx: Tx, statement: Insert, rows: Sequence[Values]) -> None:
    """The rows have the same keys."""
    if rows:
        columns = list(rows[0])
        await bulk.write(tx, statement, columns, list(map(itemgetter(*columns), rows)))


def typed(column: Any, value: Any) -> Any:
    return literal(value, column.type)


def insert(tx: Tx, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can take ON CONFLICT."""
    return sqlite.insert(table) if tx.dialect.name == "sqlite" else postgresql.insert(table)


async def add_new(tx: Tx, table: Table, rows: Sequence[Values]) -> None:
    await add_all(tx, insert(tx, table).on_conflict_do_nothing(), rows)


async def put(tx: Tx, table: Table, rows: Sequence[Values]) -> None:
    statement = insert(tx, table)
    replaced = {c.name: statement.excluded[c.name] for c in table.c if not c.primary_key}
    keys = list(table.primary_key)
    await add_all(tx, statement.on_conflict_do_update(index_elements=keys, set_=replaced), rows)


def chunks(items: Collection[T]) -> Iterator[list[T]]:
    listed = list(items)
    return (listed[start : start + _CHUNK] for start in range(0, len(listed), _CHUNK))


async def every_in(tx: Tx, query: Select[*tuple[Any, ...]], key: Any, values: Collection[Any]) -> list[Any]:
    """The query's rows whose `key` is among any number of values."""
    return [row for chunk in chunks(values) for row in await every(tx, query.where(key.in_(chunk)))]
