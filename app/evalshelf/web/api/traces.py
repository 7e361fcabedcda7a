"""Traces"""

from evalshelf.contracts.base import Page
from evalshelf.contracts.traces import Trace, TraceQuery, TraceSummary
from evalshelf.services.traces import traces
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/traces", "traces:read")
async def list_traces(call: Call, query: TraceQuery) -> Page[TraceSummary]:
    """Newest first. Scores are included for callers with evals:read."""
    return await traces.page(call.db, call.caller, query)


@endpoint("GET", "/traces/{trace_id}", "traces:read")
async def get_trace(call: Call, trace_id: str) -> Trace:
    """Its input, answer, tools and tokens, and its spans with parents first."""
    return await traces.get(call.db, call.caller, trace_id)
