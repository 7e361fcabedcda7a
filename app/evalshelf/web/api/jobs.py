"""Agent runs and judges"""

from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.costs import ModelPrice
from evalshelf.contracts.endpoints import Endpoint
from evalshelf.contracts.jobs import Job, JobQuery, StartJudge, StartRun, Tried
from evalshelf.services.common import prices
from evalshelf.services.grading import agent_runs, judges
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/evals/endpoints", "evals:read")
async def list_endpoints(call: Call) -> Items[Endpoint]:
    """The agents and models that an instance admin has registered for the tenant."""
    return Items(items=await endpoints.listed(call.db, call.caller))


@endpoint("GET", "/evals/prices", "evals:read")
async def list_model_prices(call: Call) -> Items[ModelPrice]:
    """Those that an admin has set for the tenant, in place of list prices."""
    return Items(items=await prices.listed(call.db, call.caller))


@endpoint("GET", "/evals/endpoints/{name}/models", "evals:write")
async def list_models(call: Call, name: str) -> Items[str]:
    """Asks an openai endpoint which models it serves."""
    return Items(items=await endpoints.models(call.db, call.caller, name))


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
    """Newest first. Jobs without a run come only when their kind is asked for."""
    return await jobs.page(call.db, call.caller, query)


@endpoint("GET", "/evals/jobs/{job_id}", "evals:read")
async def get_job(call: Call, job_id: int) -> Job:
    """With its progress, and the tokens that it has used."""
    return await jobs.get(call.db, call.caller, job_id)


@endpoint("POST", "/evals/jobs/{job_id}/cancel", "evals:write")
async def cancel_job(call: Call, job_id: int) -> Job:
    """The job fails, with cancelled set. The trials that it has stored stay, and it can be resumed."""
    return await jobs.cancel(call.db, call.caller, job_id)


@endpoint("POST", "/evals/jobs/{job_id}/resume", "evals:write", status=202)
async def resume_job(call: Call, job_id: int) -> Job:
    """Does what a failed or cancelled job has left. No stored trial is run again, not even a crashed one."""
    return await jobs.resume(call.db, call.caller, job_id)
