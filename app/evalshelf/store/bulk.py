"""Many rows at once. SQLAlchemy writes the statement, and the driver gets plain tuples: far faster."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from sqlalchemy import JSON, Boolean, Insert

from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json

# Both databases spend more on a statement than on a row. SQLite's limit is 32,766 parameters.
_ROWS_A_STATEMENT = 64


async def write(tx: Tx, statement: Insert, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row has a value for each of `columns`, and no two that may replace a stored row have one key."""
    if not rows:
        return
    # A column of nulls is left to its default, because the driver is slow to bind them.
    given = {
        name: _bindable(tx, statement.table.c[name].type, values)
        for name, values in zip(columns, zip(*rows, strict=True), strict=True)
        if values[0] is not None or values.count(None) < len(values)
    }
    compiled = statement.compile(dialect=tx.dialect, column_keys=list(given), for_executemany=True)
    text, order = str(compiled), compiled.positiontup or []
    ordered = list(zip(*(given[name] for name in order), strict=True))
    if len(ordered) >= _ROWS_A_STATEMENT:
        values = chain.from_iterable(ordered)
        groups = list(zip(*[values] * (len(order) * _ROWS_A_STATEMENT), strict=False))
        await tx.exec_driver_sql(_with_rows(text, _ROWS_A_STATEMENT), groups)
        ordered = ordered[len(groups) * _ROWS_A_STATEMENT :]
    if ordered:
        await tx.exec_driver_sql(text, ordered)


def _with_rows(text: str, rows: int) -> str:
    return re.sub(r"(?<= VALUES )\(.*?\)", lambda marks: ", ".join([marks[0]] * rows), text, count=1)


def _bindable(tx: Tx, kind: Any, values: Sequence[Any]) -> Sequence[Any]:
    if isinstance(kind, JSON):
        return [None if value is None else to_json(value) for value in values]
    if isinstance(kind, Boolean) and tx.dialect.name == "sqlite":
        return [None if value is None else int(value) for value in values]
    return values
