"""Traces, and the request that turns them into cases."""

from datetime import datetime
from typing import Any

from pydantic import Field

from evalshelf.contracts import limits
from evalshelf.contracts.base import Input, Name, Output, Paging, TraceId, optional
from evalshelf.contracts.cases import Case
from evalshelf.contracts.scores import Score

AGENT_OPERATION = "invoke_agent"


class Range(Input):
    """Each end is RFC 3339, `now`, `now-7d` (also s, m, h, w), or epoch nanoseconds as a string."""

    start: str = Field(alias="from")
    end: str = Field(default="now", alias="to")


class TraceChoice(Input):
    trace_ids: list[TraceId] | None = Field(default=None, min_length=1, max_length=limits.TRACE_SAMPLE)
    agent: Name | None = Field(default=None, description="Default: the set's agent.")
    operation: Name = AGENT_OPERATION
    filters: list[dict[str, Any]] = Field(default_factory=list, description="Predicates on the agent span.")
    failing_evaluator: Name | None = None
    sample: int | None = Field(
        default=None, ge=1, le=limits.TRACE_SAMPLE, description="Default: 50, or all of `trace_ids`."
    )
    expected_tools: bool = False
    reference_from_answer: bool = False
    tags: list[str] = Field(default_factory=list)
    skip_duplicate_inputs: bool = False
    skip_replays: bool = Field(default=False, description="Leave out traces that are trials of a run.")
    redact: bool = False
    dry_run: bool = False


class FromTraces(TraceChoice):
    range: Range | None = Field(default=None, description="Required unless `trace_ids` is given.")


class AddedFromTraces(Output):
    matches: int
    already_present: int
    added: int
    added_ids: list[str]
    duplicate_inputs: int
    warnings: list[str]
    preview: list[Case] | None = optional("With `dry_run`: the cases that would be added.")


class TraceQuery(Paging):
    agent: str | None = None
    q: str | None = Field(default=None, description="A trace id, or text in the input or answer.")
    failing_evaluator: str | None = None
    errors: bool = Field(default=False, description="Only traces whose agent crashed.")


class TraceSummary(Output):
    trace_id: str
    name: str
    agent: str | None
    started_at: datetime
    duration_ms: float
    span_count: int
    input_tokens: int
    output_tokens: int
    agent_error: str | None
    input: str | None
    answer: str | None
    scores: list[Score] = Field(default_factory=list)


class Message(Output):
    role: str
    text: str = ""
    tool_calls: list[str] = Field(default_factory=list)


class Span(Output):
    span_id: str
    parent_span_id: str | None
    name: str
    role: str | None
    depth: int
    offset_ms: float
    duration_ms: float
    error: str | None
    input_tokens: int
    output_tokens: int
    attributes: dict[str, Any]
    resource: dict[str, Any]
    events: list[dict[str, Any]]
    messages: list[Message]


class Trace(TraceSummary):
    tools: list[str]
    spans: list[Span]
