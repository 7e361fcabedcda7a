"""Agent runs and judges"""

from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.endpoints import Endpoint
from evalshelf.contracts.jobs import Job, JobQuery, NewRubric, Rubric, StartJudge, StartRun, Tried
from evalshelf.services.grading import agent_runs, judges, rubrics
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/evals/endpoints", "evals:read")
async def list_endpoints(call: Call) -> Items[Endpoint]:
    """The agents and models that an instance admin has registered for the tenant."""
    return Items(items=await endpoints.listed(call.db, call.caller))


@endpoint("POST", "/eval-sets/{name}/runs", "evals:write", status=202)
async def start_eval_run(call: Call, name: str, body: StartRun) -> Job:
    """Starts a job that sends every case of the newest revision to an endpoint."""
    return await agent_runs.start(call.db, call.caller, name, body)


@endpoint("POST", "/evals/runs/{run_id}/evaluate", "evals:write", status=202)
async def start_judge(call: Call, run_id: str, body: StartJudge) -> Job:
    """Starts a job in which a model scores each output from 0 to 1. 409 until the run is completed."""
    return await judges.start(call.db, call.caller, run_id, body)


@endpoint("POST", "/evals/runs/{run_id}/evaluate/try", "evals:read", "evals:write")
async def try_judge(call: Call, run_id: str, body: StartJudge) -> Tried:
    """Judges five cases at once, and stores nothing."""
    return await judges.try_out(call.db, call.caller, run_id, body)


@endpoint("GET", "/evals/jobs", "evals:read")
async def list_jobs(call: Call, query: JobQuery) -> Page[Job]:
    """Newest first."""
    return await jobs.page(call.db, call.caller, query)


@endpoint("GET", "/evals/jobs/{job_id}", "evals:read")
async def get_job(call: Call, job_id: int) -> Job:
    """With its progress, and the tokens that it has used."""
    return await jobs.get(call.db, call.caller, job_id)


@endpoint("POST", "/evals/jobs/{job_id}/cancel", "evals:write")
async def cancel_job(call: Call, job_id: int) -> Job:
    """The job fails, with cancelled set. What it has stored stays."""
    return await jobs.cancel(call.db, call.caller, job_id)


@endpoint("GET", "/evals/rubrics", "evals:read")
async def list_rubrics(call: Call) -> Items[Rubric]:
    """Ordered by name."""
    return Items(items=await rubrics.listed(call.db, call.caller))


@endpoint("POST", "/evals/rubrics", "evals:write")
async def save_rubric(call: Call, body: NewRubric) -> Rubric:
    """Replaces any rubric of the same name."""
    return await rubrics.save(call.db, call.caller, body)


@endpoint("DELETE", "/evals/rubrics/{rubric_id}", "evals:write", status=204)
async def delete_rubric(call: Call, rubric_id: int) -> None:
    """Its scores stay."""
    await rubrics.delete(call.db, call.caller, rubric_id)
