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
_ROWS_A_STATEMENT = 256, 32, 1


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
    compiled = _compiled(statement, tx.dialect, tuple(given))
    values = list(chain.from_iterable(zip(*(given[name] for name in compiled.order), strict=True)))
    at = 0
    for count in _ROWS_A_STATEMENT:
        size = count * len(compiled.order)
        if starts := range(at, len(values) - size + 1, size):
            await tx.exec_driver_sql(compiled.of_rows(count), [tuple(values[n : n + size]) for n in starts])
            at = starts[-1] + size


class _Compiled:
    def __init__(self, statement: Insert, dialect: Dialect, columns: tuple[str, ...]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=columns, for_executemany=True)
        self.order = compiled.positiontup or []
        self._head, self._row, self._tail = re.split(r"(?<= VALUES )(\(.*?\))", str(compiled), maxsplit=1)

    def of_rows(self, count: int) -> str:
        return self._head + ", ".join([self._row] * count) + self._tail


_compiled = lru_cache(maxsize=128)(_Compiled)


def _bindable(tx: Tx, kind: Any, values: Sequence[Any]) -> Sequence[Any]:
    if isinstance(kind, JSON):
        return [None if value is None else to_json(value) for value in values]
    if isinstance(kind, Boolean) and tx.dialect.name == "sqlite":
        return [None if value is None else int(value) for value in values]
    return values
