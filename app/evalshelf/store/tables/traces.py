"""Spans, and what they add up to."""

from typing import Any

from sqlalchemy import Index, false
from sqlmodel import Field

from evalshelf.rules.traces.span_tree import Lack
from evalshelf.store.tables.base import (
    DOCUMENT,
    Row,
    big,
    choice,
    key,
    ordered,
    owner,
    partial,
    serial,
)

STANDS_IN, UNREAD = "stands_in", "facets IS NULL"
UNSETTLED, BEHIND = "changed_at IS NOT NULL", "behind_since IS NOT NULL"
CRASHED, REPLAY = "agent_error IS NOT NULL", "is_replay"
_LISTED = ["trace_id", "is_replay", "end_at", "input_tokens", "output_tokens", "agent"]


class OriginRow(Row, table=True):
    """Resource and scope attributes, which thousands of spans share."""

    __tablename__ = "span_origin"

    dataset_id: int = owner("dataset", primary_key=True)
    digest: str = key()
    resource: dict[str, Any] = Field(sa_type=DOCUMENT)
    scope: dict[str, Any] = Field(sa_type=DOCUMENT)


class SpanRow(Row, table=True):
    __tablename__ = "span"
    __table_args__ = (
        # One agent's spans in a window, to build cases from.
        Index(
            "span_by_agent", "dataset_id", "agent", "operation", "start_at", **partial("agent IS NOT NULL")
        ),
        # The model call that a score names in place of a trace.
        Index("span_by_response", "dataset_id", "response_id", **partial("response_id IS NOT NULL")),
    )

    dataset_id: int = owner("dataset", primary_key=True)
    trace_id: str = ordered(primary_key=True)
    span_id: str = ordered(primary_key=True)
    parent_id: str | None
    name: str
    start_at: int = big()
    end_at: int = big()
    error: str | None
    role: str | None
    agent: str | None
    version: str | None
    operation: str | None
    tool: str | None
    input: str | None
    answer: str | None
    calls_tool: bool | None
    input_tokens: int
    output_tokens: int
    origin: str
    attributes: dict[str, Any] = Field(sa_type=DOCUMENT)
    events: list[Any] = Field(sa_type=DOCUMENT)
    session_id: str | None
    model: str | None
    response_id: str | None
    over_mcp: bool | None
    has_history: bool | None
    is_ok: bool | None
    calls: list[Any] | None = Field(sa_type=DOCUMENT)
    earlier_calls: list[Any] | None = Field(sa_type=DOCUMENT)
    kind: int | None
    billing: list[Any] | None = Field(sa_type=DOCUMENT)
    # Long attributes and events are here, as a pair without its passages, and their own columns are empty.
    packed_size: int | None
    packed: bytes | None
    # The same for `earlier_calls`.
    packed_calls: bytes | None


class ContentRow(Row, table=True):
    """A span's GenAI content that came as a log record, before or after the span."""

    __tablename__ = "span_content"

    dataset_id: int = owner("dataset", primary_key=True)
    trace_id: str = ordered(primary_key=True)
    span_id: str = ordered(primary_key=True)
    digest: str = key()
    name: str
    created_at: int = big()
    # Orders the messages of one request that share a time.
    position: int
    attributes: dict[str, Any] = Field(sa_type=DOCUMENT)
    # As of a span.
    packed_size: int | None
    packed: bytes | None


class PassageRow(Row, table=True):
    """A piece of text that spans may share, such as a message that every later call repeats."""

    __tablename__ = "passage"

    dataset_id: int = owner("dataset", primary_key=True)
    digest: str = ordered(primary_key=True)
    # How many rows of `passage_use` name it.
    uses: int = big()
    text: str


class PassageUseRow(Row, table=True):
    """The passages that one request used for one trace."""

    __tablename__ = "passage_use"
    # What a pruned trace gives up.
    __table_args__ = (Index("passage_use_by_trace", "dataset_id", "trace_id"),)

    id: int = serial()
    dataset_id: int = owner("dataset")
    trace_id: str = ordered()
    # With spaces between.
    digests: str


class TraceRow(Row, table=True):
    """What a trace's spans add up to, rebuilt when more of it arrives or, if it is large, is read."""

    __tablename__ = "trace"
    __table_args__ = (
        # The list of traces, newest first, with all that it filters and sorts by. PostgreSQL limits an
        # entry's size, which `facets` may exceed.
        Index("trace_by_time", "dataset_id", "start_at", *_LISTED, "facets").ddl_if(dialect="sqlite"),
        Index("trace_in_time", "dataset_id", "start_at", postgresql_include=_LISTED).ddl_if(
            dialect="postgresql"
        ),
        # The same for those that fail an evaluator, and for those that crashed.
        Index("trace_by_id", "dataset_id", "trace_id", "start_at", "is_replay", "agent").ddl_if(
            dialect="sqlite"
        ),
        Index("trace_crashed", "dataset_id", "start_at", **partial(CRASHED)),
        # The replays that hold a text.
        Index("trace_replays", "dataset_id", "start_at", **partial(REPLAY)),
        # An agent's traces, for its monitors.
        Index("trace_by_agent", "dataset_id", "agent", "start_at"),
        # A session's turns.
        Index(
            "trace_by_session", "dataset_id", "session_id", "start_at", **partial("session_id IS NOT NULL")
        ),
        # An agent's traces without an agent span, to build cases from.
        Index("trace_by_stand_in", "dataset_id", "agent", "start_at", **partial(STANDS_IN)),
        # What an upgrade has yet to read, which every start asks.
        Index("trace_unread", "dataset_id", "trace_id", **partial(UNREAD)),
        # What a worker has yet to settle, in order.
        Index("trace_unsettled", "dataset_id", "changed_at", "start_at", **partial(UNSETTLED)),
        # What has to be added up before it is read.
        Index("trace_behind", "dataset_id", "trace_id", **partial(BEHIND)),
    )

    dataset_id: int = owner("dataset", primary_key=True)
    trace_id: str = ordered(primary_key=True)
    name: str
    agent: str | None
    agent_span_id: str | None = ordered()
    start_at: int = big()
    end_at: int = big()
    span_count: int
    input_tokens: int = big()
    output_tokens: int = big()
    # Whether `agent_span_id` is a chain's or a request's, for want of a span that says it is the agent's.
    stands_in: bool = Field(sa_column_kwargs={"server_default": false()})
    session_id: str | None
    model: str | None
    # Its tools, failed tools and models, for filters. Null after a migration, until it is read again.
    facets: str | None
    agent_error: str | None
    # Each a name, or an object with the known fields of a ToolCall.
    tool_calls: list[Any] = Field(sa_type=DOCUMENT)
    # Those of the agent's further runs in this trace.
    later_calls: list[Any] | None = Field(sa_type=DOCUMENT)
    input: str | None
    answer: str | None
    # The sum of its model calls' `Use`s.
    usage: str | None
    # Why more of it may be on its way.
    lacks: Lack | None = choice()
    # When its last part came; 0 if that was before alerts began. Null once a worker has settled it.
    changed_at: int | None = big()
    # What it has added to the daily totals, as a `Visit`.
    counted: str | None
    # When its last part came, if these columns do not count that yet.
    behind_since: int | None = big()
    # What `replay` and the trials say of it, for lists.
    is_replay: bool = Field(sa_column_kwargs={"server_default": false()})


class ReplayRow(Row, table=True):
    """A trace that is known to be no real use, maybe before it arrives and before any trial names it."""

    __tablename__ = "replay"

    dataset_id: int = owner("dataset", primary_key=True)
    trace_id: str = ordered(primary_key=True)
    created_at: int = big()
