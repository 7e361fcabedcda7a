"""Saved rubrics. Each belongs to the evaluator of its name."""

from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.jobs import NewRubric, Rubric
from evalshelf.rules.common.access import Caller
from evalshelf.store import evaluators
from evalshelf.store.database import Database


async def listed(db: Database, caller: Caller) -> list[Rubric]:
    caller.require("evals:read")
    async with db.read() as tx:
        rows = await evaluators.listed(tx, caller.dataset_id)
    return [Rubric.model_validate(row, from_attributes=True) for row in rows if row.criteria]


async def save(db: Database, caller: Caller, new: NewRubric) -> Rubric:
    """In place of any of the same name. Jobs keep the text that they judged by."""
    caller.require("evals:write")
    async with db.write() as tx:
        row = await evaluators.set_rubric(tx, caller.dataset_id, new.name, new.criteria)
    return Rubric.model_validate(row, from_attributes=True)


async def delete(db: Database, caller: Caller, rubric_id: int) -> None:
    caller.require("evals:write")
    async with db.write() as tx:
        for row in await evaluators.listed(tx, caller.dataset_id):
            if row.id == rubric_id and row.criteria:
                await evaluators.set_rubric(tx, caller.dataset_id, row.name, None)
                return
    raise NotFound(f"There is no rubric with the id {rubric_id}.")
