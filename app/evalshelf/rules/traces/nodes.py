"""What a convention's reader makes of one span."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import msgspec

Role = Literal["agent", "workflow", "chain", "model", "tool", "handoff"]


class Call(NamedTuple):
    name: str
    arguments: Any = None
    result: Any = None
    error: str | None = None
    id: str | None = None


class Node(msgspec.Struct, gc=False):
    """Never changed once it is made."""

    span_id: str
    parent_id: str | None
    name: str
    start: int
    end: int
    error: str | None = None
    role: Role | None = None
    agent: str | None = None
    version: str | None = None
    operation: str | None = None
    tool: str | None = None
    input: str | None = None
    answer: str | None = None
    # Whether the output ended in a tool call; None when no output was captured.
    calls_tool: bool | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    session_id: str | None = None
    model: str | None = None
    response_id: str | None = None
    over_mcp: bool | None = None
    # Whether its input holds earlier turns.
    has_history: bool | None = None
    # Each the values of a Call. Of a tool, its one call if more than the name is known; of a model, those
    # that it asked for.
    calls: Sequence[Sequence[Any]] | None = None
    # Those of this turn that a model was told of.
    earlier_calls: Sequence[Sequence[Any]] | None = None
    # If it reports any of them: tokens read from a cache, those written to it, and dollars or None.
    billing: Sequence[Any] | None = None


in_time = attrgetter("start", "end", "span_id")
