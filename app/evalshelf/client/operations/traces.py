"""Traces."""

from datetime import datetime
from typing import Literal

from evalshelf.client.request import Request, given, path, timestamp
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Page
from evalshelf.contracts.traces import Origin, Session, Span, Trace, TraceOutline, TraceSummary


class TraceOperations:
    @operation
    def list_traces(
        self,
        *,
        agent: str | None = None,
        q: str | None = None,
        failing_evaluator: str | None = None,
        errors: bool = False,
        page: int = 1,
        limit: int = 50,
        start: str | datetime | None = None,
        end: str | datetime | None = None,
        session_id: str | None = None,
        tool: str | None = None,
        failed_tool: str | None = None,
        model: str | None = None,
        min_duration_ms: float | None = None,
        origin: Origin | None = None,
        sort: Literal["time", "duration", "tokens"] | None = None,
    ) -> Request[Page[TraceSummary]]:
        """`start` and `end` are the API's `from` and `to`, such as "now-7d"."""
        query = given(agent=agent, q=q, failing_evaluator=failing_evaluator, errors=errors, origin=origin)
        query |= given(session_id=session_id, tool=tool, failed_tool=failed_tool, model=model, sort=sort)
        query |= given(min_duration_ms=min_duration_ms, to=timestamp(end), **{"from": timestamp(start)})
        return Request("GET", "traces", Page[TraceSummary], query | given(page=page, limit=limit))

    iter_traces = every_page(list_traces)

    @operation
    def list_session_turns(self, session_id: str, *, page: int = 1, limit: int = 50) -> Request[Session]:
        """Oldest first, with the cost of the whole session."""
        return Request("GET", "traces/session", Session, given(id=session_id, page=page, limit=limit))

    iter_session_turns = every_page(list_session_turns)

    @operation
    def get_trace(self, trace_id: str) -> Request[Trace]:
        return Request("GET", path("traces", trace_id), Trace)

    @operation
    def get_trace_outline(self, trace_id: str) -> Request[TraceOutline]:
        """Without its spans' messages and attributes, which `get_span` has."""
        return Request("GET", path("traces", trace_id, "outline"), TraceOutline)

    @operation
    def get_span(self, trace_id: str, span_id: str) -> Request[Span]:
        return Request("GET", path("traces", trace_id, "spans", span_id), Span)
