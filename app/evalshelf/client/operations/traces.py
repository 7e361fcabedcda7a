"""Traces."""

from evalshelf.client.request import Request, given, path
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Page
from evalshelf.contracts.traces import Trace, TraceSummary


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
    ) -> Request[Page[TraceSummary]]:
        query = given(agent=agent, q=q, failing_evaluator=failing_evaluator, errors=errors)
        return Request("GET", "traces", Page[TraceSummary], query | given(page=page, limit=limit))

    iter_traces = every_page(list_traces)

    @operation
    def get_trace(self, trace_id: str) -> Request[Trace]:
        return Request("GET", path("traces", trace_id), Trace)
