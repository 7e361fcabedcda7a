"""Each evaluator's trend and scale."""

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.runs import RunScope
from evalshelf.contracts.scores import NewScoreConfig, ScoreConfigPatch
from evalshelf.services.grading import rubrics
from evalshelf.services.jobs import endpoints
from evalshelf.services.runs import evaluators, runs
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages.responses import READ, WRITE, done, fragment, page

_RECOMPUTED = "Saved the scale, and recomputed the verdicts that it decides."


@get("/evals/evaluators", needs=READ)
async def evaluator_list(request: Call) -> Template:
    query = request.query(RunScope)
    found = await evaluators.listed(request.db, request.caller, query)
    choices = await runs.choices(request.db, request.caller, query)
    saved = {rubric.name: rubric for rubric in await rubrics.listed(request.db, request.caller)}
    return await page(
        request, "evaluators/list.html", evaluators=found, query=query, choices=choices, saved=saved
    )


@get("/evals/new-rubric", needs=READ + WRITE)
async def new_rubric_dialog(request: Call) -> Template:
    names = await endpoints.names(request.db, request.caller, "openai")
    return fragment(request, "evaluators/new_rubric.html", endpoints=names)


@post("/evals/evaluators", needs=WRITE)
async def create_scale(request: Call) -> Response[str]:
    form = await request.fields()
    name = request.query_params.get("name") or form.text("name").strip()
    new = form.into(NewScoreConfig, name=name, categories=_categories(form))
    await evaluators.create_config(request.db, request.caller, new)
    return done(_RECOMPUTED)


@post("/evals/evaluators/{config_id:str}", needs=WRITE)
async def change_scale(request: Call) -> Response[str]:
    form = await request.fields()
    cleared = {
        name: None for name in ScoreConfigPatch.model_fields if name in form.values and not form.text(name)
    }
    patch = form.into(ScoreConfigPatch, **cleared | {"categories": _categories(form)})
    await evaluators.change_config(request.db, request.caller, request.number("config_id"), patch)
    return done(_RECOMPUTED)


@post("/evals/scale", needs=WRITE)
async def adjust_scale(request: Call) -> Response[str]:
    """The threshold or direction that a run or a comparison lacks."""
    name, patch = request.query_params.get("name", ""), (await request.fields()).into(ScoreConfigPatch)
    await evaluators.adjust(request.db, request.caller, name, patch)
    return done(_RECOMPUTED)


def _categories(form: Form) -> list[dict[str, str]] | None:
    lines = [line.rpartition("=") for line in form.text("categories").splitlines() if line.strip()]
    if not all(equals for _, equals, _ in lines):
        raise Invalid.at("categories", "each line must be label = value, such as 'right = 1'")
    return [{"label": label.strip(), "value": value.strip()} for label, _, value in lines] or None
