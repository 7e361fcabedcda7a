"""An evaluator's judge: its rubric, its versions, and the test against people's scores."""

from typing import Any

from litestar import Response, delete, get, post
from litestar.response import Template
from pydantic import Field

from evalshelf.contracts import limits
from evalshelf.contracts.base import Id, Name, Paging
from evalshelf.contracts.errors import Invalid, NotFound
from evalshelf.contracts.jobs import StartRubricTest
from evalshelf.contracts.judges import NewRubric
from evalshelf.services.common import links
from evalshelf.services.grading import rubric_tests, rubrics
from evalshelf.services.jobs import endpoints
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages.responses import READ, WRITE, ask, done, fragment, page


class _Shown(Paging):
    name: Name
    test: Id | None = None
    # Few, since the versions come after them.
    limit: int = Field(default=20, ge=1, le=limits.MAX_PAGE_SIZE)


def require_model(form: Form) -> None:
    """The API has a default, which a person would not see being used."""
    if not form.text("llm_name").strip():
        raise Invalid.at("model", "is required: name the model that judges")


async def ask_before_saving(call: Call, new: NewRubric) -> Response[str] | None:
    if call.is_confirmed or not (old := await rubrics.replaced_by(call.db, call.caller, new)):
        return None
    outcome = f"Later runs will use the new one. The old one stays as version {old.version}."
    return ask(f"Save over the rubric of {old.name}? {outcome}", "Save over it")


@get("/evals/evaluators/judge", needs=READ)
async def judge_page(request: Call) -> Template:
    db, caller, query = request.db, request.caller, request.query(_Shown)
    bench = await rubric_tests.bench(db, caller, query.name)
    job = next((job for job in bench.tests if query.test in (None, job.id)), None)
    if query.test and not job:
        raise NotFound(f"{bench.name} has no test with the id {query.test}.")
    listed = query.cut(job.result.disagreements) if job and job.result else []
    return await page(
        request,
        "evaluators/judge.html",
        bench=bench,
        query=query,
        job=job,
        disagreements=list(zip(listed, await rubric_tests.outputs_behind(db, caller, listed), strict=True)),
        versions=await rubrics.versions(db, caller, bench.name),
        saved=next(
            (rubric for rubric in await rubrics.listed(db, caller) if rubric.name == bench.name), None
        ),
        endpoints=await endpoints.names(db, caller, "openai"),
    )


@get("/evals/models", needs=WRITE)
async def model_choices(request: Call) -> Template:
    """An endpoint that lists none can still be used."""
    name = request.query_params.get("llm_provider") or request.query_params.get("endpoint") or ""
    shown: dict[str, Any] = {"models": [], "trouble": None}
    try:
        shown["models"] = await endpoints.models(request.db, request.caller, name) if name else []
    except Invalid as error:
        shown["trouble"] = error.message
    return fragment(request, "jobs/models.html", **shown)


@post("/evals/rubrics", needs=WRITE)
async def save_rubric(request: Call) -> Response[str]:
    form = await request.fields()
    if form.text("llm_provider"):
        require_model(form)
    new = form.into(NewRubric)
    if question := await ask_before_saving(request, new):
        return question
    saved = await rubrics.save(request.db, request.caller, new)
    onward = links.page(request.caller, "/evals/evaluators/judge", name=saved.name)
    return done(f"Saved the rubric, as version {saved.version}.", onward)


@post("/evals/rubrics/test", needs=READ + WRITE)
async def test_rubric(request: Call) -> Response[str]:
    require_model(form := await request.fields())
    job = await rubric_tests.start(request.db, request.caller, form.into(StartRubricTest))
    return done(f"Testing version {job.judge_version}.", job.links["page"].href)


@delete("/evals/rubrics/{rubric_id:str}", needs=WRITE, status_code=200)
async def delete_rubric(request: Call) -> Response[str]:
    await rubrics.delete(request.db, request.caller, request.number("rubric_id"))
    return done("Deleted the rubric.")
