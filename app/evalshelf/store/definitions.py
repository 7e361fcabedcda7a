"""Classification evals and their results."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import select

from evalshelf.contracts.classification import Cell, DefinitionRunQuery, NewDefinition
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.runs import runs
from evalshelf.store.tables import DefinitionRow, DefinitionRunRow, table
from evalshelf.store.tables.base import Stamp

definitions, results = table(DefinitionRow), table(DefinitionRunRow)


class StoredResult(NamedTuple):
    """Without its members, which are long."""

    row: DefinitionRunRow
    run_id: str
    version: str


async def by_id(tx: Tx, dataset_id: int) -> dict[int, DefinitionRow]:
    query = definitions.select().where(definitions.c.dataset_id == dataset_id).order_by(definitions.c.id)
    return {row.id: row for row in await sql.every(tx, query)}


async def add(tx: Tx, dataset_id: int, new: NewDefinition, stamp: Stamp) -> DefinitionRow:
    return cast(
        DefinitionRow,
        await sql.add(tx, definitions, stamp, dataset_id=dataset_id, version=1, **new.model_dump()),
    )


async def change(tx: Tx, definition_id: int, new: NewDefinition, version: int) -> DefinitionRow:
    statement = definitions.update().where(definitions.c.id == definition_id).returning(definitions)
    return cast(DefinitionRow, await sql.first(tx, statement.values(version=version, **new.model_dump())))


async def delete(tx: Tx, definition_id: int) -> None:
    await tx.execute(definitions.delete().where(definitions.c.id == definition_id))


async def add_result(
    tx: Tx,
    definition: DefinitionRow,
    run_pk: int,
    members: Mapping[Cell, Sequence[TrialKey]],
    warnings: list[str],
    stamp: Stamp,
) -> int:
    counts = {cell: len(keys) for cell, keys in members.items()}
    of = {"definition_id": definition.id, "config": definition.config, "run_pk": run_pk}
    row = await sql.add(tx, results, stamp, counts=counts, members=members, warnings=warnings, **of)
    return int(row.id)


async def result_page(
    tx: Tx, dataset_id: int, wanted: DefinitionRunQuery, result_id: int | None = None
) -> tuple[int, list[StoredResult]]:
    """Newest first."""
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
    count, rows = await sql.page(tx, query.order_by(results.c.id.desc()), wanted)
    return count, [StoredResult(row, row.run_id, row.version) for row in rows]


async def members(tx: Tx, result_id: int, cell: Cell) -> list[TrialKey]:
    found: Any = await tx.scalar(select(results.c.members).where(results.c.id == result_id))
    return list(map(TrialKey._make, found.get(cell, [])))
