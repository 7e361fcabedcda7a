"""The Add traces panel of a set, and Add to eval set on traces."""

from functools import partial

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.sets import NewSet, SetQuery
from evalshelf.rules.common.wording import plural
from evalshelf.services.common import links
from evalshelf.services.sets import sets
from evalshelf.services.traces import from_traces, traces
from evalshelf.web.call import Call
from evalshelf.web.pages import trace_form
from evalshelf.web.pages.responses import READ, TRACES, WRITE, done, fragment


@get("/evals/sets/{name:str}/add-traces", needs=READ + WRITE + TRACES)
async def add_traces_panel(request: Call) -> Template:
    summary = await sets.summary(request.db, request.caller, request.segment("name"))
    return fragment(request, "sets/add_traces.html", set=summary, seen=await trace_form.seen(request))


@post("/evals/sets/{name:str}/add-traces/preview", needs=WRITE + TRACES, status_code=200)
async def preview_traces(request: Call) -> Template:
    form = await request.fields()
    wanted = trace_form.wanted(form, dry_run=True)
    report = await from_traces.add(request.db, request.caller, request.segment("name"), wanted)
    return fragment(
        request, "sets/traces_preview.html", report=report, unticked=trace_form.unticked(form), adding=True
    )


@post("/evals/sets/{name:str}/add-traces", needs=WRITE + TRACES, status_code=200)
async def add_traces(request: Call) -> Template:
    add = partial(from_traces.add, request.db, request.caller, request.segment("name"))
    return fragment(
        request, "sets/traces_added.html", report=await trace_form.add_ticked(await request.fields(), add)
    )


@post("/evals/add-to-set/choose", needs=READ + WRITE + TRACES, status_code=200)
async def add_to_set_dialog(request: Call) -> Template:
    trace_ids = (await request.fields()).all("trace_id")
    if not trace_ids:
        raise Invalid("Tick at least one trace.")
    first = await traces.get(request.db, request.caller, trace_ids[0])
    found = await sets.listed(request.db, request.caller, SetQuery())
    return fragment(
        request, "traces/add_to_set.html", trace_ids=trace_ids, agent=first.agent, sets=found.items
    )


@post("/evals/add-to-set", needs=WRITE + TRACES)
async def add_to_set(request: Call) -> Response[str]:
    db, caller, form = request.db, request.caller, await request.fields()
    wanted = trace_form.wanted(form, trace_ids=form.all("trace_id"), agent=None)
    if name := form.text("set"):
        report = await from_traces.add(db, caller, name, wanted)
    else:
        new = form.into(NewSet)
        name, report = new.name, await from_traces.create_set(db, caller, new, wanted)
    message = f"Added {plural(report.added, 'case')}; {report.already_present:,} already present."
    return done(" ".join([message, *report.warnings]), links.page(caller, "/evals/sets", name))
