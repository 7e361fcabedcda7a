"""Traces"""

from evalshelf.contracts.base import Page
from evalshelf.contracts.traces import (
    Session,
    SessionQuery,
    Span,
    Trace,
    TraceOutline,
    TraceQuery,
    TraceSummary,
)
from evalshelf.services.traces import spans, traces
from evalshelf.web.api.endpoint import Reply, endpoint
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
async def get_trace(call: Call, trace_id: str) -> Reply[Trace]:
    """Its input, answer, tool calls and tokens, and its spans with parents first."""
    return Reply(await spans.whole(call.db, call.caller, trace_id))


@endpoint("GET", "/traces/{trace_id}/outline", "traces:read")
async def get_trace_outline(call: Call, trace_id: str) -> TraceOutline:
    """The same without the spans' messages and attributes, which in a long chat are most of it."""
    return await spans.outline(call.db, call.caller, trace_id)


@endpoint("GET", "/traces/{trace_id}/spans/{span_id}", "traces:read")
async def get_span(call: Call, trace_id: str, span_id: str) -> Span:
    """One span, with its messages, attributes and events."""
    return await spans.one(call.db, call.caller, trace_id, span_id)
