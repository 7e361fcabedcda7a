"""Classification evals, their history and one result's matrix."""

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts import limits
from evalshelf.contracts.base import Id, Input
from evalshelf.contracts.classification import (
    CellQuery,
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


@get("/evals/classify", needs=READ + WRITE)
async def classify_dialog(request: Call) -> Template:
    db, caller, query = request.db, request.caller, request.query(DefinitionRunQuery)
    defined = (await classification.listed(db, caller, ALL)).results
    agent = next((definition.agent for definition in defined if definition.id == query.eval_id), None)
    chosen = query.eval_id
    if query.snapshot:
        offered = [run := await runs.get(db, caller, query.snapshot)]
        chosen = (await sets.summary(db, caller, run.set)).eval_id if run.set_exists else None
    else:
        offered = (await runs.page(db, caller, RunQuery(agent=agent))).results
    return fragment(request, "classification/run.html", definitions=defined, chosen=chosen, runs=offered)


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
