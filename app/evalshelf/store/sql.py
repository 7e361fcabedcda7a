"""Small helpers that the queries share."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    ColumnElement,
    Executable,
    Exists,
    FromClause,
    Insert,
    Integer,
    Select,
    Table,
    Text,
    any_,
    bindparam,
    cast,
    func,
    literal,
    literal_column,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from evalshelf.contracts.base import Paging
from evalshelf.store import bulk
from evalshelf.store.database import Tx

T = TypeVar("T")


async def every(tx: Tx, query: Executable, values: Mapping[str, Any] | None = None) -> list[Any]:
    return list((await tx.execute(query, values)).all())


async def tuples(tx: Tx, query: Executable, values: Mapping[str, Any] | None = None) -> list[Any]:
    """The driver's own rows, for long results: no names, no JSON decoded, and on SQLite 0 and 1 as truths."""
    with await tx.execute(query, values) as result:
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
    """In any letter case. Both databases have a far quicker way for ASCII, which on SQLite is plain LIKE."""
    if not text.isascii():
        return column.icontains(text, autoescape=True)
    lowered = column if tx.dialect.name == "sqlite" else func.lower(column.collate("C"))
    return lowered.contains(text.lower(), autoescape=True)


@cache
def _returning(table: Table) -> Executable:
    return table.insert().returning(table)


async def add(tx: Tx, table: Table, *parts: NamedTuple, **columns: Any) -> Any:
    """Returns the new row. The fields of each part are columns too."""
    values = {name: value for part in parts for name, value in part._asdict().items()} | columns
    return (await tx.execute(_returning(table), values)).one()


async def add_all(tx: Tx, statement: Insert, rows: Sequence[NamedTuple]) -> None:
    if rows:
        await bulk.write(tx, statement, rows[0]._fields, rows)


def any_row(source: FromClause, *conditions: Any) -> Exists:
    """Looked up for each outer row. The offset keeps PostgreSQL from joining instead.

    Until it has counted a new dataset's rows it takes them for one, and such a join then takes minutes.
    """
    return (
        select(literal_column("1"))
        .select_from(source)
        .where(*conditions)
        .correlate_except(source)
        .offset(literal_column("0"))
        .exists()
    )


def size_of(*columns: Any) -> Any:
    """The characters that they hold together."""
    first, *others = (func.coalesce(func.length(cast(column, Text)), 0) for column in columns)
    return sum(others, cast(first, BigInteger))


def typed(column: Any, value: Any) -> Any:
    return literal(value, column.type)


def insert(tx: Tx, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can take ON CONFLICT."""
    return insert_for(tx.dialect.name, table)


def insert_for(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def unless_present(tx: Tx, table: Table) -> Insert:
    return _unless_present(tx.dialect.name, table)


@cache
def _unless_present(dialect: str, table: Table) -> Insert:
    return insert_for(dialect, table).on_conflict_do_nothing()


def replacing(tx: Tx, table: Table, kept: tuple[str, ...] = ()) -> Insert:
    return _replacing(tx.dialect.name, table, kept)


@cache
def _replacing(dialect: str, table: Table, kept: tuple[str, ...]) -> Insert:
    statement = insert_for(dialect, table)
    replaced = {c.name: statement.excluded[c.name] for c in table.c if not (c.primary_key or c.name in kept)}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=replaced)


def among(
    tx: Tx, key: ColumnElement[Any], values: Collection[str] | Collection[int], name: str | None = None
) -> ColumnElement[bool]:
    """IN with one parameter for the whole list, which so has no limit and needs no new statement."""
    if tx.dialect.name == "sqlite":
        return key.in_(select(func.json_each(bindparam(name, list(values), JSON)).table_valued("value")))
    kind = ARRAY[Any](BigInteger if isinstance(key.type, Integer) else Text)
    return key == any_(bindparam(name, list(values), kind))


async def every_in(
    tx: Tx,
    query: Select[*tuple[Any, ...]],
    key: ColumnElement[Any],
    values: Collection[str] | Collection[int],
) -> list[Any]:
    """The query's rows whose `key` is among the values."""
    return await every(tx, query.where(among(tx, key, values))) if values else []


async def tuples_in(
    tx: Tx, query: Select[*tuple[Any, ...]], key: ColumnElement[Any], values: Collection[str] | None
) -> list[Any]:
    """The same, as `tuples`. None stands for all values."""
    if values is None:
        return await tuples(tx, query)
    return await tuples(tx, query.where(among(tx, key, values))) if values else []


def grouped(rows: Iterable[Sequence[Any]], make: Callable[[Any], T]) -> dict[str, list[T]]:
    """By their first column. The other columns make the item, once for all rows that are alike."""
    found, made = defaultdict(list), cache(make)
    for row in rows:
        found[row[0]].append(made(row[1:]))
    return found
