"""Run… and Judge…, and the progress of jobs."""

from typing import Any, get_args

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.endpoints import EndpointKind
from evalshelf.contracts.jobs import JobQuery, StartJudge, StartRun
from evalshelf.contracts.judges import NewRubric
from evalshelf.services.grading import agent_runs, judges, rubrics
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.services.runs import runs
from evalshelf.services.sets import sets
from evalshelf.web.call import Call
from evalshelf.web.pages.judges import ask_before_saving, require_model
from evalshelf.web.pages.responses import READ, WRITE, done, fragment, page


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


@post("/evals/jobs/{job_id:str}/resume", needs=WRITE)
async def resume_job(request: Call) -> Response[str]:
    job = await jobs.resume(request.db, request.caller, request.number("job_id"))
    return done(f"Resumed the job, at {job.done:,} of {job.total:,}.")


@get("/evals/sets/{name:str}/run", needs=READ + WRITE)
async def run_dialog(request: Call) -> Template:
    summary = await sets.summary(request.db, request.caller, request.segment("name"))
    db, caller = request.db, request.caller
    by_kind = {kind: await endpoints.names(db, caller, kind) for kind in get_args(EndpointKind)}
    saved = await rubrics.listed(db, caller)
    return fragment(request, "jobs/run.html", set=summary, endpoints=by_kind, rubrics=saved)


@post("/evals/sets/{name:str}/run", needs=WRITE)
async def start_run(request: Call) -> Response[str]:
    form = await request.fields()
    until_clear = {"baseline": form.text("baseline")} if form.text("baseline") else None
    wanted = form.into(
        StartRun,
        checks=list(filter(None, form.all("checks"))),
        judges=form.all("judges"),
        until_clear=until_clear,
    )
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
        endpoints=await endpoints.names(db, caller, "openai"),
        rubrics=await rubrics.listed(db, caller),
        last=last[0] if last else None,
    )


@post("/evals/runs/{run_id:str}/judge/try", needs=READ + WRITE, status_code=200)
async def try_judge(request: Call) -> Template:
    require_model(form := await request.fields())
    wanted = form.into(StartJudge)
    tried = await judges.try_out(request.db, request.caller, request.segment("run_id"), wanted)
    return fragment(request, "jobs/tried.html", tried=tried)


@post("/evals/runs/{run_id:str}/judge", needs=WRITE)
async def start_judge(request: Call) -> Response[str]:
    form = await request.fields()
    require_model(form)
    wanted, new = form.into(StartJudge), None
    if form.text("save") and wanted.criteria:
        new = form.into(NewRubric, name=wanted.score_name)
        if question := await ask_before_saving(request, new):
            return question
    await judges.start(request.db, request.caller, request.segment("run_id"), wanted)
    if new:
        await rubrics.save(request.db, request.caller, new)
    return done("Started the judge.")


@post("/evals/runs/{run_id:str}/judge/alike", needs=WRITE)
async def judge_alike(request: Call) -> Response[str]:
    """With the version that the other run of a comparison has."""
    job = await judges.start(request.db, request.caller, request.segment("run_id"), request.query(StartJudge))
    return done(f"Judging {job.run_id} with version {job.judge_version} of {job.score_name}.")
