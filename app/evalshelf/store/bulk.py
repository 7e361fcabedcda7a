"""Many rows at once. SQLAlchemy writes the statement, and the driver gets plain tuples: far faster."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import JSON, Insert

from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json


async def write(tx: Tx, statement: Insert, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row has a value for each of `columns`."""
    if not rows:
        return
    compiled = statement.compile(dialect=tx.dialect, column_keys=list(columns), for_executemany=True)
    order: Any = compiled.positiontup
    ordered = list(map(itemgetter(*map(list(columns).index, order)), rows))
    documents = [n for n, name in enumerate(order) if isinstance(statement.table.c[name].type, JSON)]
    if documents:
        ordered = [_encoded(row, documents) for row in ordered]
    await tx.exec_driver_sql(str(compiled), ordered)


def _encoded(row: Sequence[Any], documents: list[int]) -> tuple[Any, ...]:
    values = list(row)
    for index in documents:
        if values[index] is not None:
            values[index] = to_json(values[index])
    return tuple(values)
