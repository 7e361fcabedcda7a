"""Each evaluator's trend and scale."""

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.runs import RunScope
from evalshelf.contracts.scores import NewScoreConfig, ScoreConfigPatch
from evalshelf.services import evaluators, runs
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, WRITE, done, page

_RECOMPUTED = "Saved the scale, and recomputed the verdicts that it decides."


@get("/evals/evaluators", needs=READ)
async def evaluator_list(request: Call) -> Template:
    query = request.query(RunScope)
    found = await evaluators.listed(request.db, request.caller, query)
    choices = await runs.choices(request.db, request.caller)
    return await page(request, "evaluators/list.html", evaluators=found, query=query, choices=choices)


@post("/evals/evaluators", needs=WRITE)
async def create_scale(request: Call) -> Response[str]:
    new = (await request.fields()).into(NewScoreConfig, name=request.query_params.get("name"))
    await evaluators.create_config(request.db, request.caller, new)
    return done(_RECOMPUTED)


@post("/evals/evaluators/{config_id:str}", needs=WRITE)
async def change_scale(request: Call) -> Response[str]:
    form = await request.fields()
    cleared = {
        name: None for name in ScoreConfigPatch.model_fields if name in form.values and not form.text(name)
    }
    patch = form.into(ScoreConfigPatch, **cleared)
    await evaluators.change_config(request.db, request.caller, request.number("config_id"), patch)
    return done(_RECOMPUTED)
