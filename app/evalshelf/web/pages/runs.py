"""The list of runs, one run, and Upload results."""

from litestar import Response, delete, get, post
from litestar.response import Template

from evalshelf.contracts.classification import DefinitionQuery, DefinitionRunQuery
from evalshelf.contracts.jobs import JobQuery
from evalshelf.contracts.runs import ResultsTarget, RunQuery, RunScope, TrialQuery
from evalshelf.contracts.sets import SetQuery
from evalshelf.rules.common.wording import plural
from evalshelf.services.common import links
from evalshelf.services.grading import classification, review
from evalshelf.services.jobs import jobs
from evalshelf.services.runs import files, runs, trials
from evalshelf.services.sets import sets
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, WRITE, done, fragment, page


@get("/evals/runs", needs=READ)
async def run_list(request: Call) -> Template:
    query = request.query(RunQuery)
    found = await runs.page(request.db, request.caller, query)
    choices = await runs.choices(request.db, request.caller, request.query(RunScope))
    return await page(request, "runs/list.html", runs=found, query=query, choices=choices)


@get("/evals/runs/{run_id:str}", needs=READ)
async def run_page(request: Call) -> Template:
    query = request.query(TrialQuery)
    db, caller = request.db, request.caller
    run = await runs.get(db, caller, request.segment("run_id"), query)
    classified = await classification.history(db, caller, DefinitionRunQuery(snapshot=run.run_id, limit=3))
    return await page(
        request,
        "runs/page.html",
        run=run,
        trials=await trials.page(db, caller, run.run_id, query),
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


@get("/evals/upload-results", needs=READ + WRITE)
async def upload_results_dialog(request: Call) -> Template:
    stored = (await sets.listed(request.db, request.caller, SetQuery())).items
    name = request.query_params.get("set") or (stored[0].name if len(stored) == 1 else "")
    agent = next((summary.agent for summary in stored if summary.name == name), "")
    return fragment(request, "runs/upload.html", sets=stored, name=name, agent=agent)


@post("/evals/upload-results", needs=WRITE)
async def upload_results(request: Call) -> Response[str]:
    form = await request.fields()
    name, agent = form.text("set").strip(), form.text("agent").strip()
    if name and not agent:
        agent = (await sets.summary(request.db, request.caller, name)).agent
    run = await files.upload(request.db, request.caller, form.into(ResultsTarget, agent=agent), form.file())
    cases = run.coverage or plural(run.cases, "case")
    return done(f"Recorded {plural(run.trials, 'trial')} of {cases}.", run.links["page"].href)
