"""The Add traces panel of a set, and Add to eval set on traces."""

from functools import partial

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.sets import NewSet, SetQuery
from evalshelf.contracts.traces import AddedFromTraces
from evalshelf.rules.common.wording import plural
from evalshelf.services.common import links
from evalshelf.services.sets import sets
from evalshelf.services.traces import from_traces, traces
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages import trace_form
from evalshelf.web.pages.responses import READ, TRACES, WRITE, done, fragment


@get("/evals/sets/{name:str}/add-traces", needs=READ + WRITE + TRACES)
async def add_traces_panel(request: Call) -> Template:
    summary = await sets.summary(request.db, request.caller, request.segment("name"))
    return fragment(request, "sets/add_traces.html", set=summary, seen=await trace_form.seen(request))


@post("/evals/sets/{name:str}/add-traces/preview", needs=WRITE + TRACES, status_code=200)
async def preview_traces(request: Call) -> Template:
    form = await request.fields()
    return trace_form.shown(request, form, await _matching(request, form))


@post("/evals/sets/{name:str}/add-traces", needs=WRITE + TRACES, status_code=200)
async def add_traces(request: Call) -> Template:
    form = await request.fields()
    ticked = await trace_form.ticked(form, partial(_matching, request))
    report = await from_traces.add_previewed(request.db, request.caller, request.segment("name"), ticked)
    return fragment(request, "sets/traces_added.html", report=report)


@post("/evals/add-to-set/choose", needs=READ + WRITE + TRACES, status_code=200)
async def add_to_set_dialog(request: Call) -> Template:
    form = await request.fields()
    if not (trace_ids := form.all("trace_id")):
        raise Invalid("Tick at least one trace.")
    first = await traces.turn(request.db, request.caller, trace_ids[0])
    found = await sets.listed(request.db, request.caller, SetQuery())
    shown = {"trace_ids": trace_ids, "agent": first.agent, "are_failing": bool(form.text("failing"))}
    return fragment(request, "traces/add_to_set.html", sets=found.items, **shown)


@post("/evals/add-to-set/preview", needs=WRITE + TRACES, status_code=200)
async def preview_named(request: Call) -> Template:
    form = await request.fields()
    return trace_form.shown(request, form, await _named(request, form))


@post("/evals/add-to-set", needs=WRITE + TRACES)
async def add_to_set(request: Call) -> Response[str]:
    form = await request.fields()
    to, ticked = (
        form.text("set") or form.into(NewSet),
        await trace_form.ticked(form, partial(_named, request)),
    )
    if isinstance(to, NewSet) and not ticked.preview:
        raise Invalid(" ".join(["These traces give no case, so no set was made.", *ticked.warnings]))
    report = await from_traces.add_previewed(request.db, request.caller, to, ticked)
    return done(
        f"Added {plural(report.added, 'case')}; {report.already_present:,} already present.",
        links.page(request.caller, "/evals/sets", to.name if isinstance(to, NewSet) else to),
    )


async def _matching(call: Call, form: Form) -> AddedFromTraces:
    return await from_traces.add(call.db, call.caller, call.segment("name"), trace_form.wanted(form))


async def _named(call: Call, form: Form) -> AddedFromTraces:
    wanted = trace_form.wanted(form, trace_ids=form.all("trace_id"), agent=None)
    if name := form.text("set"):
        return await from_traces.add(call.db, call.caller, name, wanted)
    return await from_traces.preview_new_set(call.db, call.caller, form.text("agent").strip(), wanted)
