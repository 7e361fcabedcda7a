"""Scores that people give: the walk through a run, and Add score on a trace."""

from litestar import Response, delete, get, post
from litestar.response import Template

from evalshelf.contracts.review import NewScore, ReviewQuery
from evalshelf.contracts.scores import ScoreConfig
from evalshelf.services.grading import review
from evalshelf.services.runs import evaluators, scores
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, done, fragment, page

REVIEW = ["review"]


async def _scales(call: Call) -> dict[str, ScoreConfig | None]:
    return await evaluators.configs_by_name(call.db, call.caller)


@get("/evals/runs/{run_id:str}/review", needs=READ)
async def review_page(request: Call) -> Template:
    query = request.query(ReviewQuery)
    stop = await review.at_trial(request.db, request.caller, request.segment("run_id"), query)
    return await page(request, "review/page.html", stop=stop, query=query, scales=await _scales(request))


@get("/evals/score-trace", needs=READ + REVIEW)
async def score_dialog(request: Call) -> Template:
    name = request.query(ReviewQuery).name or review.DEFAULT_NAME
    template = "review/choices.html" if "name" in request.query_params else "review/trace.html"
    return fragment(request, template, name=name, scales=await _scales(request))


@post("/evals/scores", needs=REVIEW)
async def give_score(request: Call) -> Response[str]:
    """The subject is in the URL, since a form would change the line breaks and spaces of an id."""
    form = await request.fields()
    subject = {name: request.query_params.get(name) for name in ("run_id", "case_id", "trace_id", "name")}
    new = form.into(NewScore, **{name: value for name, value in subject.items() if value})
    await scores.create(request.db, request.caller, new)
    onward = form.text("onward")
    return done(f"Saved your {new.name} score.", onward if onward.startswith("/evals/runs/") else None)


@delete("/evals/scores/{score_id:str}", needs=REVIEW, status_code=200)
async def delete_score(request: Call) -> Response[str]:
    await scores.delete(request.db, request.caller, request.number("score_id"))
    return done("Deleted the score.")
