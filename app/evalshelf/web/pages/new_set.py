"""The New eval set dialog."""

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.sets import NewSet
from evalshelf.contracts.traces import AddedFromTraces, FromTraces
from evalshelf.rules.common.wording import plural
from evalshelf.services.common import links
from evalshelf.services.sets import files, sets
from evalshelf.services.traces import from_traces
from evalshelf.web.call import Call
from evalshelf.web.pages import trace_form
from evalshelf.web.pages.responses import READ, TRACES, WRITE, done, fragment
from evalshelf.web.pages.uploads import chosen_mapping


@get("/evals/new-set", needs=READ + WRITE)
async def new_set_dialog(request: Call) -> Template:
    return fragment(request, "sets/new.html", seen=await trace_form.seen(request))


@post("/evals/new-set/traces", needs=WRITE + TRACES, status_code=200)
async def preview_new_set(request: Call) -> Template:
    form, report = await request.fields(), None
    if form.text("agent").strip():
        new = form.into(NewSet, name="preview")
        report = await from_traces.create_set(
            request.db, request.caller, new, trace_form.wanted(form, dry_run=True)
        )
    return fragment(
        request, "sets/traces_preview.html", report=report, unticked=trace_form.unticked(form), adding=False
    )


@post("/evals/new-set", needs=WRITE)
async def create_set(request: Call) -> Response[str]:
    db, caller, form = request.db, request.caller, await request.fields()
    new = form.into(NewSet)

    async def from_real_traces(wanted: FromTraces) -> AddedFromTraces:
        return await from_traces.create_set(db, caller, new, wanted)

    match form.text("start"):
        case "upload":
            count = (
                await files.create_set(db, caller, new, form.file(), chosen_mapping(form))
            ).header.case_count
        case "traces":
            count = (await trace_form.add_ticked(form, from_real_traces)).added
        case _:
            count = (await sets.create(db, caller, new)).header.case_count
    return done(
        f"Created {new.name} with {plural(count, 'case')}.", links.page(caller, "/evals/sets", new.name)
    )
