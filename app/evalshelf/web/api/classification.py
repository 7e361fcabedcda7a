"""Classification"""

from evalshelf.contracts.base import Page
from evalshelf.contracts.classification import (
    CellQuery,
    Definition,
    DefinitionPatch,
    DefinitionQuery,
    DefinitionRun,
    DefinitionRunQuery,
    NewDefinition,
    RunDefinition,
)
from evalshelf.contracts.runs import Trial
from evalshelf.services.grading import classification
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/evals/definitions", "evals:read")
async def list_definitions(call: Call, query: DefinitionQuery) -> Page[Definition]:
    """Oldest first."""
    return await classification.listed(call.db, call.caller, query)


@endpoint("POST", "/evals/definitions", "evals:write", status=201)
async def create_definition(call: Call, body: NewDefinition) -> Definition:
    """409 if the agent has one of that name."""
    return await classification.define(call.db, call.caller, body)


@endpoint("PATCH", "/evals/definitions/{eval_id}", "evals:write")
async def change_definition(call: Call, eval_id: int, body: DefinitionPatch) -> Definition:
    """Earlier results and scores stay as they were made."""
    return await classification.change(call.db, call.caller, eval_id, body)


@endpoint("DELETE", "/evals/definitions/{eval_id}", "evals:write", status=204)
async def delete_definition(call: Call, eval_id: int) -> None:
    """With its results. The scores that it gave stay."""
    await classification.delete(call.db, call.caller, eval_id)


@endpoint("POST", "/evals/definitions/{eval_id}/run", "evals:read", "evals:write")
async def run_definition(call: Call, eval_id: int, body: RunDefinition) -> DefinitionRun:
    """Classifies every trial of a run at once, and gives each a score. 409 until it is completed."""
    return await classification.run(call.db, call.caller, eval_id, body)


@endpoint("GET", "/evals/definition-runs", "evals:read")
async def list_definition_runs(call: Call, query: DefinitionRunQuery) -> Page[DefinitionRun]:
    """Newest first."""
    return await classification.history(call.db, call.caller, query)


@endpoint("GET", "/evals/definition-runs/{result_id}", "evals:read")
async def get_definition_run(call: Call, result_id: int) -> DefinitionRun:
    """One earlier result."""
    return await classification.result(call.db, call.caller, result_id)


@endpoint("GET", "/evals/definition-runs/{result_id}/trials", "evals:read")
async def list_cell_trials(call: Call, result_id: int, query: CellQuery) -> Page[Trial]:
    """The trials in one cell of the matrix, or those without a readable prediction."""
    return await classification.cell(call.db, call.caller, result_id, query)
