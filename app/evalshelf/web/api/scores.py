"""Scores"""

from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.review import Agreement, NewScore, ScoreQuery
from evalshelf.contracts.scores import Score
from evalshelf.services.grading import review
from evalshelf.services.runs import scores
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/evals/scores", "evals:read")
async def list_scores(call: Call, query: ScoreQuery) -> Page[Score]:
    """From every source, newest first."""
    return await scores.page(call.db, call.caller, query)


@endpoint("POST", "/evals/scores", "review", status=201)
async def create_score(call: Call, body: NewScore) -> Score:
    """Counts as a person's, and outranks a judge's of the same name. Needs evals:write, or a member."""
    return await scores.create(call.db, call.caller, body)


@endpoint("DELETE", "/evals/scores/{score_id}", "review", status=204)
async def delete_score(call: Call, score_id: int) -> None:
    """Needs evals:write. A member can delete their own."""
    await scores.delete(call.db, call.caller, score_id)


@endpoint("GET", "/evals/runs/{run_id}/agreement", "evals:read")
async def list_agreement(call: Call, run_id: str) -> Items[Agreement]:
    """For each name under which both people and a judge scored: Cohen's kappa, and the disagreements."""
    return Items(items=await review.agreement(call.db, call.caller, run_id))
