"""Evaluators and their scales."""

from collections.abc import Collection
from typing import cast

from evalshelf.rules.passing import Scale
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import EvaluatorRow, table

evaluators = table(EvaluatorRow)


async def listed(tx: Tx, dataset_id: int) -> list[EvaluatorRow]:
    rows = await sql.every(tx, evaluators.select().where(evaluators.c.dataset_id == dataset_id))
    return sorted(rows, key=lambda row: row.name.casefold())


def scale_of(row: EvaluatorRow) -> Scale:
    return Scale(row.pass_threshold, row.higher_is_better, row.min_value, row.max_value)


async def scales(tx: Tx, dataset_id: int) -> dict[str, Scale]:
    return {row.name: scale_of(row) for row in await listed(tx, dataset_id)}


async def register(tx: Tx, dataset_id: int, names: Collection[str]) -> None:
    rows = [{"dataset_id": dataset_id, "name": name, "higher_is_better": True} for name in sorted(names)]
    await sql.add_new(tx, evaluators, rows)


async def configure(tx: Tx, dataset_id: int, name: str, values: sql.Values) -> EvaluatorRow:
    await register(tx, dataset_id, [name])
    statement = evaluators.update().where(evaluators.c.dataset_id == dataset_id, evaluators.c.name == name)
    return cast(EvaluatorRow, await sql.first(tx, statement.values(dict(values)).returning(evaluators)))
