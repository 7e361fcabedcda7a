"""Spans, and what they add up to."""

from typing import Any

from sqlalchemy import Index
from sqlmodel import Field

from evalshelf.store.tables.base import (
    DOCUMENT,
    Row,
    big,
    key,
    ordered,
    owner,
    partial,
)


class OriginRow(Row, table=True):
    """Resource and scope attributes, which thousands of spans share."""

    __tablename__ = "span_origin"

    dataset_id: int = owner("dataset", primary_key=True)
    digest: str = key()
    resource: dict[str, Any] = Field(sa_type=DOCUMENT)
    scope: dict[str, Any] = Field(sa_type=DOCUMENT)


class SpanRow(Row, table=True):
    __tablename__ = "span"
    # One agent's spans in a window, to build cases from.
    __table_args__ = (
        Index(
            "span_by_agent", "dataset_id", "agent", "operation", "start_at", **partial("agent IS NOT NULL")
        ),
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


class TraceRow(Row, table=True):
    """What a trace's spans add up to, rebuilt whenever more of it arrives."""

    __tablename__ = "trace"
    __table_args__ = (
        # The list of traces, newest first; and the same for one agent.
        Index("trace_by_time", "dataset_id", "start_at"),
        Index("trace_by_agent", "dataset_id", "agent", "start_at"),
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
    agent_error: str | None
    tools: list[str] = Field(sa_type=DOCUMENT)
    input: str | None
    answer: str | None
