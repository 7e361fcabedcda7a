"""Run… and Judge…, and the progress of jobs."""

from typing import Any

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.endpoints import EndpointKind
from evalshelf.contracts.jobs import JobQuery, NewRubric, StartJudge, StartRun
from evalshelf.services.grading import agent_runs, judges, rubrics
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.services.runs import runs
from evalshelf.services.sets import sets
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, WRITE, done, fragment, page


async def _endpoints(call: Call) -> dict[EndpointKind, list[str]]:
    found = await endpoints.listed(call.db, call.caller)
    kinds: list[EndpointKind] = ["http", "openai"]
    return {kind: [endpoint.name for endpoint in found if endpoint.kind == kind] for kind in kinds}


@get("/evals/jobs", needs=READ)
async def job_list(request: Call) -> Template:
    query = request.query(JobQuery)
    return await page(
        request, "jobs/list.html", jobs=await jobs.page(request.db, request.caller, query), query=query
    )


@get("/evals/jobs/{job_id:str}/progress", needs=READ)
async def job_progress(request: Call) -> Response[Any]:
    job = await jobs.get(request.db, request.caller, request.number("job_id"))
    return fragment(request, "jobs/progress.html", job=job)


@post("/evals/jobs/{job_id:str}/cancel", needs=WRITE)
async def cancel_job(request: Call) -> Response[str]:
    job = await jobs.cancel(request.db, request.caller, request.number("job_id"))
    return done(f"Cancelled the job, after {job.done:,} of {job.total:,}.")


@get("/evals/sets/{name:str}/run", needs=READ + WRITE)
async def run_dialog(request: Call) -> Template:
    summary = await sets.summary(request.db, request.caller, request.segment("name"))
    return fragment(request, "jobs/run.html", set=summary, endpoints=await _endpoints(request))


@post("/evals/sets/{name:str}/run", needs=WRITE)
async def start_run(request: Call) -> Response[str]:
    form = await request.fields()
    until_clear = {"baseline": form.text("baseline")} if form.text("baseline") else None
    wanted = form.into(StartRun, checks=list(filter(None, form.all("checks"))), until_clear=until_clear)
    job = await agent_runs.start(request.db, request.caller, request.segment("name"), wanted)
    return done("Started the run.", job.links["page"].href)


@get("/evals/runs/{run_id:str}/judge", needs=READ + WRITE)
async def judge_dialog(request: Call) -> Template:
    db, caller = request.db, request.caller
    last = (await jobs.page(db, caller, JobQuery(kind="judge", limit=1))).results
    return fragment(
        request,
        "jobs/judge.html",
        run=await runs.get(db, caller, request.segment("run_id")),
        endpoints=(await _endpoints(request))["openai"],
        rubrics=await rubrics.listed(db, caller),
        last=last[0] if last else None,
    )


@post("/evals/runs/{run_id:str}/judge/try", needs=READ + WRITE, status_code=200)
async def try_judge(request: Call) -> Template:
    wanted = (await request.fields()).into(StartJudge)
    tried = await judges.try_out(request.db, request.caller, request.segment("run_id"), wanted)
    return fragment(request, "jobs/tried.html", tried=tried)


@post("/evals/runs/{run_id:str}/judge", needs=WRITE)
async def start_judge(request: Call) -> Response[str]:
    form = await request.fields()
    job = await judges.start(request.db, request.caller, request.segment("run_id"), form.into(StartJudge))
    if form.text("save"):
        await rubrics.save(
            request.db, request.caller, form.into(NewRubric, name=job.score_name, criteria=job.criteria)
        )
    return done("Started the judge.")
