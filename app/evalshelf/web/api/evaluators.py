"""Evaluators"""

from evalshelf.contracts.base import Items, Page, Paging
from evalshelf.contracts.runs import RunScope
from evalshelf.contracts.scores import Evaluator, NewScoreConfig, ScoreConfig, ScoreConfigPatch
from evalshelf.services.runs import evaluators
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/evals/evaluators", "evals:read")
async def list_evaluators(call: Call, query: RunScope) -> Items[Evaluator]:
    """Each evaluator's scale, and its results in recent runs and by day in production."""
    return Items(items=await evaluators.listed(call.db, call.caller, query))


@endpoint("GET", "/evals/score-configs", "evals:read")
async def list_score_configs(call: Call, query: Paging) -> Page[ScoreConfig]:
    """Ordered by name."""
    return await evaluators.configs(call.db, call.caller, query)


@endpoint("POST", "/evals/score-configs", "evals:write", status=201)
async def create_score_config(call: Call, body: NewScoreConfig) -> ScoreConfig:
    """Gives the evaluator of this name a scale, and recomputes the verdicts that it decides."""
    return await evaluators.create_config(call.db, call.caller, body)


@endpoint("PATCH", "/evals/score-configs/{config_id}", "evals:write")
async def change_score_config(call: Call, config_id: int, body: ScoreConfigPatch) -> ScoreConfig:
    """Changes the fields that are sent, and recomputes the verdicts that they decide."""
    return await evaluators.change_config(call.db, call.caller, config_id, body)
