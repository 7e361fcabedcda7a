"""The list of traces, one trace, and a session."""

from litestar import get
from litestar.response import Template

from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.traces import SessionQuery, TraceQuery
from evalshelf.services.runs import evaluators
from evalshelf.services.traces import spans, traces
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import TRACES, fragment, page


@get("/traces", needs=TRACES)
async def trace_list(request: Call) -> Template:
    db, caller, query = request.db, request.caller, request.query(TraceQuery)
    if "origin" not in query.model_fields_set:
        query.origin = "production"
    found = await traces.page(db, caller, query)
    # What an empty list hides, as when the id of a replay was searched for.
    other = query.model_copy(
        update={"origin": "replay" if query.origin == "production" else "production", "limit": 1}
    )
    elsewhere = 0 if found.count or query.origin == "any" else (await traces.page(db, caller, other)).count
    return await page(
        request,
        "traces/list.html",
        query=query,
        traces=found,
        elsewhere=elsewhere,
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
    trace = await spans.outline(request.db, request.caller, request.segment("trace_id"))
    return await page(request, "traces/page.html", trace=trace)


@get("/traces/{trace_id:str}/spans/{span_id:str}", needs=TRACES)
async def span_details(request: Call) -> Template:
    span = await spans.one(
        request.db, request.caller, request.segment("trace_id"), request.segment("span_id")
    )
    return fragment(request, "traces/span.html", span=span, trace_id=request.segment("trace_id"))


@get("/traces/{trace_id:str}/calls/{number:str}", needs=TRACES)
async def call_details(request: Call) -> Template:
    calls = (await traces.turn(request.db, request.caller, request.segment("trace_id"))).tool_calls
    if (number := request.number("number")) >= len(calls):
        raise NotFound("The trace has no such call.")
    return fragment(request, "traces/call.html", made=calls[number])
