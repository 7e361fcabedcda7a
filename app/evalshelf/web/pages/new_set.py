"""The New eval set dialog."""

from functools import partial

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.roles import DEFAULT
from evalshelf.contracts.sets import NewSet
from evalshelf.contracts.traces import AddedFromTraces
from evalshelf.rules.common.wording import plural
from evalshelf.services.common import links
from evalshelf.services.sets import files, sets
from evalshelf.services.traces import from_traces
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages import trace_form
from evalshelf.web.pages.file_form import FileForm
from evalshelf.web.pages.responses import READ, TRACES, WRITE, done, fragment
from evalshelf.web.pages.uploads import options_of


@get("/evals/new-set", needs=READ + WRITE)
async def new_set_dialog(request: Call) -> Template:
    return fragment(request, "sets/new.html", seen=await trace_form.seen(request))


@post("/evals/new-set/traces", needs=WRITE + TRACES, status_code=200)
async def preview_new_set(request: Call) -> Template:
    form = await request.fields()
    report = await _preview(request, form) if form.text("agent").strip() else None
    return trace_form.shown(request, form, report, may_be_empty=True)


async def _preview(call: Call, form: Form) -> AddedFromTraces:
    agent = form.text("agent").strip()
    return await from_traces.preview_new_set(call.db, call.caller, agent, trace_form.wanted(form))


@post("/evals/new-set", needs=WRITE)
async def create_set(request: Call) -> Response[str]:
    db, caller, form = request.db, request.caller, await request.fields()
    new = form.into(NewSet)
    match form.text("start"):
        case "upload":
            asked = FileForm(form)
            count = (await files.create_set(db, caller, new, asked.file, options_of(asked))).header.case_count
        case "traces":
            ticked = await trace_form.ticked(form, partial(_preview, request))
            count = (await from_traces.add_previewed(db, caller, new, ticked)).added
        case _:
            count = (await sets.create(db, caller, new)).header.case_count
    where = "" if caller.dataset == DEFAULT else f", in the dataset {caller.dataset}"
    return done(
        f"Created {new.name} with {plural(count, 'case')}{where}.",
        links.page(caller, "/evals/sets", new.name),
    )
