"""Evaluators and their scales."""

from collections.abc import Collection
from typing import Any, cast

from evalshelf.contracts.scores import NewScoreConfig
from evalshelf.rules.scoring import names
from evalshelf.rules.scoring.passing import Scale
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.tables import EvaluatorRow, table

evaluators = table(EvaluatorRow)
_OLDEST_FIRST = Query(evaluators.select().filter_by(dataset_id=given("dataset_id")).order_by(evaluators.c.id))


async def listed(tx: Tx, dataset_id: int) -> list[EvaluatorRow]:
    rows = await sql.every(tx, evaluators.select().where(evaluators.c.dataset_id == dataset_id))
    return sorted(rows, key=lambda row: row.name.casefold())


def scale_of(row: EvaluatorRow) -> Scale:
    is_configured = row.data_type is not None
    return Scale(row.pass_threshold, row.higher_is_better, row.min_value, row.max_value, is_configured)


async def _by_name(tx: Tx, dataset_id: int) -> dict[str, EvaluatorRow]:
    return {row.name: row for row in await _OLDEST_FIRST.every(tx, dataset_id=dataset_id)}


async def scales(tx: Tx, dataset_id: int) -> dict[str, Scale]:
    """The oldest first."""
    return {name: scale_of(row) for name, row in (await _by_name(tx, dataset_id)).items()}


async def spelling(tx: Tx, dataset_id: int, name: str) -> str:
    """That of the evaluator which this name means."""
    return names.spelling(name, await _by_name(tx, dataset_id))


async def named(tx: Tx, dataset_id: int, name: str) -> EvaluatorRow | None:
    """In any spelling."""
    rows = await _by_name(tx, dataset_id)
    return rows.get(names.spelling(name, rows))


async def register(tx: Tx, dataset_id: int, new: Collection[str]) -> None:
    if rows := [{"dataset_id": dataset_id, "name": name, "higher_is_better": True} for name in sorted(new)]:
        await tx.execute(sql.unless_present(tx, evaluators), rows)


async def configure(tx: Tx, dataset_id: int, config: NewScoreConfig) -> EvaluatorRow:
    return await _change(tx, dataset_id, config.name, config.model_dump(exclude={"name"}))


async def set_rubric(
    tx: Tx, dataset_id: int, name: str, criteria: str | None, llm_provider: str | None, llm_name: str | None
) -> EvaluatorRow:
    values = {"criteria": criteria, "llm_provider": llm_provider, "llm_name": llm_name}
    return await _change(tx, dataset_id, name, values)


async def _change(tx: Tx, dataset_id: int, name: str, values: dict[str, Any]) -> EvaluatorRow:
    name = await spelling(tx, dataset_id, name)
    await register(tx, dataset_id, [name])
    statement = evaluators.update().where(evaluators.c.dataset_id == dataset_id, evaluators.c.name == name)
    return cast(EvaluatorRow, await sql.first(tx, statement.values(values).returning(evaluators)))
