"""The list of runs, one run, and Upload results."""

from litestar import Response, delete, get, post
from litestar.response import Template

from evalshelf.contracts.classification import DefinitionQuery, DefinitionRunQuery
from evalshelf.contracts.jobs import JobQuery
from evalshelf.contracts.runs import RunQuery, RunScope, TrialQuery
from evalshelf.services.common import links
from evalshelf.services.grading import classification, review
from evalshelf.services.jobs import jobs
from evalshelf.services.runs import runs, trials
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, WRITE, done, page


@get("/evals/runs", needs=READ)
async def run_list(request: Call) -> Template:
    query = request.query(RunQuery)
    found = await runs.page(request.db, request.caller, query)
    choices = await runs.choices(request.db, request.caller, request.query(RunScope))
    return await page(request, "runs/list.html", runs=found, query=query, choices=choices)


@get("/evals/runs/{run_id:str}", needs=READ)
async def run_page(request: Call) -> Template:
    query = request.query(TrialQuery)
    searched = query.model_copy(update={"case_id": None, "q": query.case_id or query.q})
    db, caller = request.db, request.caller
    run = await runs.get(db, caller, request.segment("run_id"), query)
    classified = await classification.history(db, caller, DefinitionRunQuery(snapshot=run.run_id, limit=3))
    return await page(
        request,
        "runs/page.html",
        run=run,
        trials=await trials.page(db, caller, run.run_id, searched),
        query=query,
        jobs=(await jobs.page(db, caller, JobQuery(run_id=run.run_id, limit=10))).results,
        agreement=await review.agreement(db, caller, run.run_id),
        classified=classified.results,
        classifiable=(await classification.listed(db, caller, DefinitionQuery(agent=run.agent))).count,
    )


@post("/evals/runs/{run_id:str}/finish", needs=WRITE)
async def finish_run(request: Call) -> Response[str]:
    await runs.finish(request.db, request.caller, request.segment("run_id"))
    return done("Marked the run as completed.")


@post("/evals/runs/{run_id:str}/baseline", needs=WRITE)
async def approve_run(request: Call) -> Response[str]:
    run = await runs.approve(request.db, request.caller, request.segment("run_id"))
    return done(f"This run is now the baseline of {run.set}.")


@delete("/evals/runs/{run_id:str}", needs=WRITE, status_code=200)
async def delete_run(request: Call) -> Response[str]:
    await runs.delete(request.db, request.caller, request.segment("run_id"))
    return done("Deleted the run.", links.page(request.caller, "/evals/runs"))
