"""The list of sets, and one set's tabs."""

from typing import Any

from litestar import Response, delete, get, post
from litestar.response import Redirect, Template

from evalshelf.contracts import limits
from evalshelf.contracts.base import Paging
from evalshelf.contracts.cases import CaseQuery
from evalshelf.contracts.classification import DefinitionQuery
from evalshelf.contracts.sets import DiffQuery, Restore, SetFields, SetQuery
from evalshelf.services.common import links
from evalshelf.services.grading import classification
from evalshelf.services.runs import case_results, runs
from evalshelf.services.runs.evaluators import trends_of
from evalshelf.services.sets import history, sets
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC
from evalshelf.web.pages.responses import READ, WRITE, done, page


@get("/", needs=PUBLIC)
async def home(request: Call) -> Redirect:
    return Redirect(links.url("/evals/sets", **request.query_params))


@get("/evals/sets", needs=READ)
async def set_list(request: Call) -> Template:
    query, paging = request.query(SetQuery), request.query(Paging)
    found = await sets.page(request.db, request.caller, query, paging)
    newest = await runs.recent_of_sets(request.db, request.caller, [case.name for case in found.results])
    in_demo = await sets.made_in_demo(request.db, request.caller)
    return await page(
        request, "sets/list.html", sets=found, newest=newest, query=query, paging=paging, in_demo=in_demo
    )


@get("/evals/sets/{name:str}", needs=READ)
async def set_page(request: Call) -> Template:
    # One snapshot, so that the page's parts agree.
    async with request.db.read():
        return await _set_tab(request)


async def _set_tab(request: Call) -> Template:
    db, caller, name = request.db, request.caller, request.segment("name")
    tab = request.query_params.get("tab")
    query = None if tab in ("settings", "history") else request.query(CaseQuery)
    summary, recent, shown = await case_results.overview(db, caller, name, query)
    context: dict[str, Any] = {"set": summary, "runs": recent}
    if shown:
        trends = {name: points for name, points in trends_of(recent.results).items() if len(points) > 1}
        return await page(
            request, "sets/cases.html", query=query, trends=trends, **shown._asdict(), **context
        )
    if tab == "settings":
        defined = await classification.listed(db, caller, DefinitionQuery(limit=limits.MAX_PAGE_SIZE))
        names = {definition.id: definition.name for definition in defined.results}
        return await page(request, "sets/settings.html", definitions=names, **context)
    paging = request.query(Paging)
    revisions = await history.page(db, caller, name, paging)
    diff = await history.diff(db, caller, name, request.query(DiffQuery))
    return await page(request, "sets/history.html", revisions=revisions, query=paging, diff=diff, **context)


@post("/evals/sets/{name:str}/settings", needs=WRITE)
async def save_settings(request: Call) -> Response[str]:
    form = await request.fields()
    fields = form.into(SetFields, metadata=form.json("metadata"), eval_id=form.text("eval_id") or None)
    await sets.change_fields(request.db, request.caller, request.segment("name"), fields, form.text("etag"))
    return done("Saved the settings.")


@post("/evals/sets/{name:str}/restore", needs=WRITE)
async def restore(request: Call) -> Response[str]:
    form, name = await request.fields(), request.segment("name")
    wanted = form.into(Restore)
    await history.restore(request.db, request.caller, name, wanted, form.text("etag"))
    return done(
        f"Restored revision {wanted.revision}.",
        links.page(request.caller, "/evals/sets", name, tab="history"),
    )


@delete("/evals/sets/{name:str}", needs=WRITE, status_code=200)
async def delete_set(request: Call) -> Response[str]:
    name = request.segment("name")
    await sets.delete(request.db, request.caller, name)
    return done(f"Deleted the set {name}.", links.page(request.caller, "/evals/sets"))
