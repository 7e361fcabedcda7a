"""Traces, and the request that turns them into cases."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from evalshelf.contracts import limits
from evalshelf.contracts.base import Input, Name, Output, Page, Paging, TraceId, optional
from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.cases import Case
from evalshelf.contracts.choices import Open
from evalshelf.contracts.costs import Metered, Priced
from evalshelf.contracts.scores import Score

AGENT_OPERATION = "invoke_agent"
# True on any span of a trace, or on its resource, it keeps the trace out of production.
REPLAY_ATTRIBUTE = "evalshelf.replay"
Origin = Literal["production", "replay"]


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
    skip_replays: bool = Field(default=False, description="Leave out trials, and traces marked as replays.")
    redact: bool = False
    dry_run: bool = False
    history: bool = Field(
        default=False, description="A later turn's input is the list of messages up to its user message."
    )
    expected_arguments: bool = Field(default=False, description="Expect the tools, and their arguments.")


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
    beyond_sample: int = Field(default=0, description="Matches that the sample left out.")
    outside_window: int = Field(default=0, description="At least so many more match at other times.")


class TraceQuery(Paging):
    agent: str | None = None
    q: str | None = Field(default=None, description="A trace id, or text in the input or answer.")
    failing_evaluator: str | None = None
    errors: bool = Field(default=False, description="Only traces whose agent crashed.")
    start: str | None = Field(default=None, alias="from", description="RFC 3339, a date, or such as now-7d.")
    end: str | None = Field(default=None, alias="to")
    session_id: str | None = None
    tool: str | None = Field(default=None, description="Only traces whose agent called it.")
    failed_tool: str | None = Field(default=None, description="Only traces in which that call failed.")
    model: str | None = Field(default=None, description="Only traces with a call to it.")
    min_duration_ms: float | None = Field(default=None, ge=0, le=1e12)
    origin: Literal[Origin, "any"] = Field(
        default="any", description="A replay is a trial of a run, or marked as one."
    )
    sort: Literal["time", "duration", "tokens"] = Field(
        default="time", description="The newest or most first."
    )


class SessionQuery(Paging):
    id: str = Field(description="The `session_id` of its traces.")


class TraceSummary(Priced):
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
    session_id: str | None = None
    model: str | None = Field(default=None, description="That of the agent's last model call.")
    origin: Open[Origin] = "production"


class Turn(TraceSummary):
    """A trace without its spans."""

    tools: list[str]
    tool_calls: list[ToolCall] = Field(default_factory=list)


class Session(Metered, Page[Turn]):
    """Its tokens and cost are those of all its turns, on every page."""


class Message(Output):
    role: str
    text: str = ""
    tool_calls: list[str] = Field(default_factory=list)


class SpanOutline(Output):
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


class Span(SpanOutline):
    attributes: dict[str, Any]
    resource: dict[str, Any]
    events: list[dict[str, Any]]
    messages: list[Message]


class TraceOutline(Turn):
    """A trace with its spans, but without their messages and attributes."""

    spans: list[SpanOutline]


class Trace(Turn):
    spans: list[Span]
