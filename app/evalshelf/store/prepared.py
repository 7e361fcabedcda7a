"""Statements that are built once. Building and hashing a small one costs more than running it."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, bindparam

from evalshelf.store import sql
from evalshelf.store.database import Tx

given = bindparam


class Query:
    """Takes the values of its `given` parameters by name. With `among`, also keys for that column."""

    def __init__(self, statement: Select[*tuple[Any, ...]], among: Any = None) -> None:
        self._whole, self._key = statement, among
        self._narrowed: dict[str, Any] = {}

    async def _rows(self, read: Any, tx: Tx, keys: Collection[Any] | None, values: dict[str, Any]) -> Any:
        if keys is None:
            return await read(tx, self._whole, values)
        if not keys:
            return []
        if (dialect := tx.dialect.name) not in self._narrowed:
            self._narrowed[dialect] = self._whole.where(sql.among(tx, self._key, (), "keys"))
        return await read(tx, self._narrowed[dialect], values | {"keys": list(keys)})

    async def every(self, tx: Tx, keys: Collection[Any] | None = None, /, **values: Any) -> list[Any]:
        return list(await self._rows(sql.every, tx, keys, values))

    async def tuples(self, tx: Tx, keys: Collection[Any] | None = None, /, **values: Any) -> list[Any]:
        """As `sql.tuples` gives them."""
        return list(await self._rows(sql.tuples, tx, keys, values))

    async def first(self, tx: Tx, /, **values: Any) -> Any:
        return (await tx.execute(self._whole, values)).first()
