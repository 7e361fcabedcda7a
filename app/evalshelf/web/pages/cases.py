"""One case's page, the editor, and changes to ticked cases."""

from urllib.parse import unquote

from litestar import Response, delete, get, post
from litestar.response import Template

from evalshelf.contracts.base import Input, RevisionNumber
from evalshelf.contracts.cases import BulkChange, Case, CasePatch, OneCase
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import parse
from evalshelf.rules.common.wording import plural
from evalshelf.rules.sets.revisions import digest
from evalshelf.services.common import links
from evalshelf.services.runs import case_results
from evalshelf.services.sets import cases, sets
from evalshelf.web.call import Call
from evalshelf.web.pages import case_form
from evalshelf.web.pages.responses import READ, WRITE, done, fragment, page


class _Seen(Input):
    """The revision in which the page showed the case."""

    revision: RevisionNumber


@get("/evals/sets/{name:str}/case", needs=READ)
async def case_page(request: Call) -> Template:
    db, caller, name, case_id = request.db, request.caller, request.segment("name"), request.query(OneCase).id
    summary = await sets.summary(db, caller, name)
    case, _ = await cases.get(db, caller, name, case_id)
    results = await case_results.across_runs(db, caller, name, case_id)
    return await page(request, "cases/page.html", set=summary, case=case, results=results)


@get("/evals/sets/{name:str}/case/edit", needs=READ + WRITE)
async def case_editor(request: Call) -> Template:
    db, caller, name, case_id = (
        request.db,
        request.caller,
        request.segment("name"),
        request.query_params.get("id"),
    )
    # The revision first: were the case to change in between, saving would be refused rather than overwrite.
    summary = await sets.summary(db, caller, name)
    case = (await cases.get(db, caller, name, request.query(OneCase).id))[0] if case_id else None
    return fragment(
        request,
        "cases/editor.html",
        set=summary,
        case=case,
        asked=case_form.asked(case),
        roles=case_form.ROLES,
    )


@post("/evals/sets/{name:str}/case/new", needs=WRITE)
async def add_case(request: Call) -> Response[str]:
    form = await request.fields()
    fields = case_form.fields(form)
    case = parse(Case, {"id": form.text("id").strip() or "?", **fields})
    if not form.text("id").strip():
        case.id = f"case-{digest(fields)[:12]}"
    await cases.add(request.db, request.caller, request.segment("name"), case)
    return done(f"Added the case {case.id}.")


@post("/evals/sets/{name:str}/case", needs=READ + WRITE)
async def edit_case(request: Call) -> Response[str]:
    form, case_id = await request.fields(), request.query(OneCase).id
    stored, _ = await cases.get(request.db, request.caller, request.segment("name"), case_id)
    patch, seen = parse(CasePatch, case_form.fields(form, stored)), request.query(_Seen).revision
    await cases.change(request.db, request.caller, request.segment("name"), case_id, patch, seen=seen)
    return done("Saved the case.")


@delete("/evals/sets/{name:str}/case", needs=WRITE, status_code=200)
async def delete_case(request: Call) -> Response[str]:
    name, case_id = request.segment("name"), request.query(OneCase).id
    await cases.delete(request.db, request.caller, name, case_id, seen=request.query(_Seen).revision)
    return done(f"Deleted the case {case_id}.", links.page(request.caller, "/evals/sets", name))


@post("/evals/sets/{name:str}/cases", needs=WRITE)
async def change_ticked(request: Call) -> Response[str]:
    form = await request.fields()
    action = form.text("action")
    if action in ("add_tags", "remove_tags") and not form.names("tags"):
        raise Invalid("Type the tag first.")
    change = {action: form.names("tags")} if action.endswith("_tags") else {"status": action}
    bulk = parse(BulkChange, {"ids": [unquote(case_id) for case_id in form.all("case_id")], **change})
    changed = await cases.change_many(request.db, request.caller, request.segment("name"), bulk)
    verb = {"ARCHIVED": "Archived", "ACTIVE": "Unarchived"}.get(action, "Changed the tags of")
    return done(f"{verb} {plural(changed, 'case')}." if changed else "Nothing changed: they were so already.")
