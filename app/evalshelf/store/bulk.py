"""Many rows at once. SQLAlchemy writes the statement, and the driver gets plain tuples: far faster."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import JSON, Boolean, Dialect, Insert

from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json

# Both databases spend more on a statement than on a row. SQLite's limit is 32,766 parameters.
_ROWS_A_STATEMENT = 64


async def write(
    tx: Tx,
    statement: Insert,
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    encoded: Collection[str] = (),
) -> None:
    """Each row has a value for each of `columns`, and no two that may replace a stored row have one key.

    The JSON columns that are `encoded` are given as text.
    """
    if not rows:
        return
    # A column of nulls is left to its default, because the driver is slow to bind them.
    given = {
        name: values if name in encoded else _bindable(tx, statement.table.c[name].type, values)
        for name, values in zip(columns, zip(*rows, strict=True), strict=True)
        if values[0] is not None or values.count(None) < len(values)
    }
    text, many, order = _compiled(statement, tx.dialect, tuple(given))
    ordered = list(zip(*(given[name] for name in order), strict=True))
    if len(ordered) >= _ROWS_A_STATEMENT:
        values = chain.from_iterable(ordered)
        groups = list(zip(*[values] * (len(order) * _ROWS_A_STATEMENT), strict=False))
        await tx.exec_driver_sql(many, groups)
        ordered = ordered[len(groups) * _ROWS_A_STATEMENT :]
    if ordered:
        await tx.exec_driver_sql(text, ordered)


@lru_cache(maxsize=128)
def _compiled(statement: Insert, dialect: Dialect, columns: tuple[str, ...]) -> tuple[str, str, list[str]]:
    """For one row and for many, and the order of its columns."""
    compiled = statement.compile(dialect=dialect, column_keys=columns, for_executemany=True)
    many = re.sub(
        r"(?<= VALUES )\(.*?\)", lambda row: ", ".join([row[0]] * _ROWS_A_STATEMENT), str(compiled), count=1
    )
    return str(compiled), many, compiled.positiontup or []


def _bindable(tx: Tx, kind: Any, values: Sequence[Any]) -> Sequence[Any]:
    if isinstance(kind, JSON):
        return [None if value is None else to_json(value) for value in values]
    if isinstance(kind, Boolean) and tx.dialect.name == "sqlite":
        return [None if value is None else int(value) for value in values]
    return values
