"""Judges' rubrics"""

from evalshelf.contracts.base import Items
from evalshelf.contracts.jobs import Job, StartRubricTest
from evalshelf.contracts.judges import JudgeVersion, NewRubric, Rubric, VersionQuery
from evalshelf.services.grading import rubric_tests, rubrics
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/evals/rubrics", "evals:read")
async def list_rubrics(call: Call) -> Items[Rubric]:
    """Ordered by name."""
    return Items(items=await rubrics.listed(call.db, call.caller))


@endpoint("POST", "/evals/rubrics", "evals:write")
async def save_rubric(call: Call, body: NewRubric) -> Rubric:
    """Replaces any rubric of the same name, which stays as a version."""
    return await rubrics.save(call.db, call.caller, body)


@endpoint("DELETE", "/evals/rubrics/{rubric_id}", "evals:write", status=204)
async def delete_rubric(call: Call, rubric_id: int) -> None:
    """Its versions and scores stay."""
    await rubrics.delete(call.db, call.caller, rubric_id)


@endpoint("GET", "/evals/rubrics/versions", "evals:read")
async def list_judge_versions(call: Call, query: VersionQuery) -> Items[JudgeVersion]:
    """Every rubric, endpoint and model that was saved, used or tested under a name. Newest first."""
    return Items(items=await rubrics.versions(call.db, call.caller, query.name))


@endpoint("POST", "/evals/rubrics/test", "evals:read", "evals:write", status=202)
async def test_rubric(call: Call, body: StartRubricTest) -> Job:
    """Starts a job that judges what people have scored under the name. Its result is how far they agree."""
    return await rubric_tests.start(call.db, call.caller, body)
