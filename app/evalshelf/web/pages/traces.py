"""The list of traces, and one trace."""

from litestar import get
from litestar.response import Template

from evalshelf.contracts.traces import TraceQuery
from evalshelf.services.runs import evaluators
from evalshelf.services.traces import traces
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import TRACES, page


@get("/traces", needs=TRACES)
async def trace_list(request: Call) -> Template:
    db, caller, query = request.db, request.caller, request.query(TraceQuery)
    return await page(
        request,
        "traces/list.html",
        query=query,
        traces=await traces.page(db, caller, query),
        agents=await traces.agents(db, caller),
        evaluators=list(await evaluators.configs_by_name(db, caller)) if caller.may("evals:read") else [],
    )


@get("/traces/{trace_id:str}", needs=TRACES)
async def trace_page(request: Call) -> Template:
    trace = await traces.get(request.db, request.caller, request.segment("trace_id"))
    return await page(request, "traces/page.html", trace=trace)
