"""Traces"""

from evalshelf.contracts.base import Page
from evalshelf.contracts.traces import Session, SessionQuery, Trace, TraceQuery, TraceSummary
from evalshelf.services.traces import traces
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/traces", "traces:read")
async def list_traces(call: Call, query: TraceQuery) -> Page[TraceSummary]:
    """Newest first, unless sorted otherwise. Scores are included for callers with evals:read."""
    return await traces.page(call.db, call.caller, query)


@endpoint("GET", "/traces/session", "traces:read")
async def list_session_turns(call: Call, query: SessionQuery) -> Session:
    """The traces of one conversation, oldest first. The id is a query value, so that any id works."""
    return await traces.session(call.db, call.caller, query)


@endpoint("GET", "/traces/{trace_id}", "traces:read")
async def get_trace(call: Call, trace_id: str) -> Trace:
    """Its input, answer, tool calls and tokens, and its spans with parents first."""
    return await traces.get(call.db, call.caller, trace_id)
