"""The list of traces, one trace, and a session."""

from litestar import get
from litestar.response import Template

from evalshelf.contracts.traces import SessionQuery, TraceQuery
from evalshelf.services.runs import evaluators
from evalshelf.services.traces import traces
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import TRACES, page


@get("/traces", needs=TRACES)
async def trace_list(request: Call) -> Template:
    db, caller, query = request.db, request.caller, request.query(TraceQuery)
    if "origin" not in query.model_fields_set:
        query.origin = "production"
    found = await traces.page(db, caller, query)
    # What an empty list hides, as when the id of a replay was searched for.
    anywhere = (
        found if found.count else await traces.page(db, caller, query.model_copy(update={"origin": "any"}))
    )
    return await page(
        request,
        "traces/list.html",
        query=query,
        traces=found,
        elsewhere=anywhere.count - found.count,
        agents=await traces.agents(db, caller),
        evaluators=list(await evaluators.configs_by_name(db, caller)) if caller.may("evals:read") else [],
    )


@get("/traces/session", needs=TRACES)
async def session_page(request: Call) -> Template:
    query = request.query(SessionQuery)
    turns = await traces.session(request.db, request.caller, query)
    return await page(request, "traces/session.html", query=query, turns=turns)


@get("/traces/{trace_id:str}", needs=TRACES)
async def trace_page(request: Call) -> Template:
    trace = await traces.get(request.db, request.caller, request.segment("trace_id"))
    return await page(request, "traces/page.html", trace=trace)
