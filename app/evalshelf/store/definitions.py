"""Classification evals and their results."""

from typing import Any, cast

from sqlalchemy import select

from evalshelf.contracts.classification import Cell, DefinitionRunQuery
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.runs import runs
from evalshelf.store.tables import DefinitionRow, DefinitionRunRow, table

definitions, results = table(DefinitionRow), table(DefinitionRunRow)


async def by_id(tx: Tx, dataset_id: int) -> dict[int, DefinitionRow]:
    query = definitions.select().where(definitions.c.dataset_id == dataset_id).order_by(definitions.c.id)
    return {row.id: row for row in await sql.every(tx, query)}


async def add(tx: Tx, values: sql.Values) -> DefinitionRow:
    return cast(DefinitionRow, await sql.add(tx, definitions, values))


async def add_result(tx: Tx, values: sql.Values) -> int:
    return int((await sql.add(tx, results, values)).id)


async def result_page(
    tx: Tx, dataset_id: int, wanted: DefinitionRunQuery, result_id: int | None = None
) -> tuple[int, list[Any]]:
    """Newest first. The rows lack `members`, and have their run's `run_id` and `version`."""
    light = [column for column in results.c if column.name != "members"]
    query = select(*light, runs.c.run_id, runs.c.version).select_from(
        results.join(runs).join(definitions, definitions.c.id == results.c.definition_id)
    )
    exact = [
        (definitions.c.dataset_id, dataset_id),
        (definitions.c.agent, wanted.agent),
        (definitions.c.id, wanted.eval_id),
        (runs.c.run_id, wanted.snapshot),
        (results.c.id, result_id),
    ]
    query = query.where(*(column == value for column, value in exact if value is not None))
    return await sql.page(tx, query.order_by(results.c.id.desc()), wanted)


async def members(tx: Tx, result_id: int, cell: Cell) -> list[tuple[str, int]]:
    found: Any = await tx.scalar(select(results.c.members).where(results.c.id == result_id))
    return [(case_id, number) for case_id, number in found.get(cell, [])]
