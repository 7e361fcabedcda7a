"""Classification evals, their history and one result's matrix."""

from litestar import Response, delete, get, post
from litestar.response import Template

from evalshelf.contracts import limits
from evalshelf.contracts.base import Id, Input
from evalshelf.contracts.classification import (
    CellQuery,
    DefinitionPatch,
    DefinitionQuery,
    DefinitionRunQuery,
    NewDefinition,
    RunDefinition,
)
from evalshelf.contracts.runs import RunQuery
from evalshelf.contracts.sets import SetQuery
from evalshelf.services.grading import classification
from evalshelf.services.runs import runs
from evalshelf.services.sets import sets
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, WRITE, done, fragment, page

ALL = DefinitionQuery(limit=limits.MAX_PAGE_SIZE)


class _Chosen(Input):
    eval_id: Id


@get("/evals/classification", needs=READ)
async def classification_page(request: Call) -> Template:
    db, caller, query = request.db, request.caller, request.query(DefinitionRunQuery)
    return await page(
        request,
        "classification/list.html",
        definitions=(await classification.listed(db, caller, ALL)).results,
        history=await classification.history(db, caller, query),
        agents=sorted({listed.agent for listed in (await sets.listed(db, caller, SetQuery())).items}),
        query=query,
    )


@post("/evals/classification", needs=WRITE)
async def define(request: Call) -> Response[str]:
    form = await request.fields()
    config = {
        "prediction": {"field": form.text("field").strip()},
        "groundTruth": {"tag": form.text("tag").strip()},
        "primaryMetric": form.text("primary"),
    }
    made = await classification.define(request.db, request.caller, form.into(NewDefinition, config=config))
    return done(f"Defined {made.name}.")


@post("/evals/definitions/{eval_id:str}", needs=READ + WRITE)
async def change_definition(request: Call) -> Response[str]:
    form, eval_id = await request.fields(), request.number("eval_id")
    old = (await classification.get(request.db, request.caller, eval_id)).config
    config = old.edited(*(form.text(name).strip() for name in ("field", "tag", "primary")))
    made = await classification.change(
        request.db, request.caller, eval_id, form.into(DefinitionPatch, config=config)
    )
    return done(f"Changed {made.name}.")


@delete("/evals/definitions/{eval_id:str}", needs=WRITE, status_code=200)
async def delete_definition(request: Call) -> Response[str]:
    await classification.delete(request.db, request.caller, request.number("eval_id"))
    return done("Deleted the definition.")


@get("/evals/classify", needs=READ + WRITE)
async def classify_dialog(request: Call) -> Template:
    db, caller, query = request.db, request.caller, request.query(DefinitionRunQuery)
    chosen = query.eval_id
    if query.snapshot:
        offered = [run := await runs.get(db, caller, query.snapshot)]
        chosen = (await sets.summary(db, caller, run.set)).eval_id if run.set_exists else None
        agent: str | None = run.agent
    else:
        agent = (await classification.get(db, caller, chosen)).agent if chosen else None
        offered = (await runs.page(db, caller, RunQuery(agent=agent))).results
    defined = (await classification.listed(db, caller, ALL.model_copy(update={"agent": agent}))).results
    finished = [run for run in offered if run.status == "completed"]
    return fragment(request, "classification/run.html", definitions=defined, chosen=chosen, runs=finished)


@get("/evals/classify/warnings", needs=READ)
async def classify_warnings(request: Call) -> Template:
    query = request.query(DefinitionRunQuery)
    found = []
    if query.eval_id and query.snapshot:
        found = await classification.warnings(request.db, request.caller, query.eval_id, query.snapshot)
    return fragment(request, "classification/warnings.html", warnings=found)


@post("/evals/classify", needs=READ + WRITE)
async def classify(request: Call) -> Response[str]:
    form = await request.fields()
    wanted = form.into(RunDefinition, snapshot=form.text("snapshot"))
    result = await classification.run(request.db, request.caller, form.into(_Chosen).eval_id, wanted)
    return done(f"Classified the run {result.run_id}.", result.links["page"].href)


@get("/evals/classification/{result_id:str}", needs=READ)
async def result_page(request: Call) -> Template:
    db, caller, result_id = request.db, request.caller, request.number("result_id")
    result = await classification.result(db, caller, result_id)
    counts = dict(result.confusion_matrix) | {"error": result.error_count}
    wrong_first = next((cell for cell in ("fn", "fp", "error", "tp") if counts[cell]), "tn")
    query = request.query(CellQuery, cell=request.query_params.get("cell") or wrong_first)
    found = await classification.cell(db, caller, result_id, query)
    return await page(
        request, "classification/result.html", result=result, counts=counts, trials=found, query=query
    )
