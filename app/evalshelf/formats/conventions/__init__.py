"""One small reader for each tracing convention. A span may follow several; earlier readers win."""

from msgspec.structs import replace

from evalshelf.contracts.traces import AGENT_OPERATION
from evalshelf.formats.conventions import (
    adk,
    events,
    genai,
    mcp,
    openinference,
    openllmetry,
    pydantic_ai,
    tool_use,
    vercel,
)
from evalshelf.formats.conventions.billing import billing_in
from evalshelf.formats.conventions.reading import MANY_ATTRIBUTES, Reading, name_in
from evalshelf.formats.conventions.sessions import session_in
from evalshelf.formats.messages import Said, earlier_turns, last_answer, last_input
from evalshelf.formats.otlp.model import Event, RawSpan
from evalshelf.rules.traces.nodes import Node, Role

# Each has `read`, and `SIGNS`: the attributes of which it needs one, unless a span has events or very many.
_OTHERS = pydantic_ai, events, openinference, openllmetry, vercel, adk, mcp
_SIGNS = frozenset(sign for convention in _OTHERS for sign in convention.SIGNS)
_OPERATIONS: dict[Role | None, str] = {"agent": AGENT_OPERATION, "tool": "execute_tool", "model": "chat"}


def read_span(span: RawSpan) -> Reading:
    reading = genai.read(span)
    if span.events or len(span.attributes) >= MANY_ATTRIBUTES or not _SIGNS.isdisjoint(span.attributes):
        for convention in _OTHERS:
            if other := convention.read(span):
                reading.fill_from(other)
    return reading


def messages_of(span: RawSpan) -> list[Said]:
    reading = read_span(span)
    return reading.inputs + reading.outputs


def with_content(node: Node, logged: list[Event]) -> Node:
    """Adds what log records said, where the span itself did not."""
    if node.role == "tool":
        return node
    reading = events.read_events(logged)
    if node.answer is None and reading.outputs:
        answer, calls_tool = last_answer(reading.outputs)
        node = replace(node, answer=answer, calls_tool=calls_tool)
    if node.role == "model":
        earlier = node.earlier_calls or tool_use.made_before(reading.inputs, is_alone=True)
        node = replace(node, calls=node.calls or tool_use.asked_in(reading.outputs), earlier_calls=earlier)
    return replace(node, input=node.input or last_input(reading.inputs))


def to_node(span: RawSpan) -> Node:
    reading, attributes, resource = read_span(span), span.attributes, span.origin.resource
    role = None if reading.tool in adk.MERGED_TOOLS else reading.role
    operation = reading.operation or _OPERATIONS.get(role)
    # A tool's arguments and result are not a conversation.
    inputs, speaks = reading.inputs, reading.role != "tool"
    answer, calls_tool = last_answer(reading.outputs) if speaks else (None, None)
    calls = earlier_calls = None
    if role == "tool":
        call = tool_use.of_tool(span, reading)
        calls = None if call.count(None) == len(call) - 1 else [call]
    elif role == "model":
        calls = tool_use.asked_in(reading.outputs) or None
        earlier_calls = tool_use.made_before(inputs, is_alone=span.parent_id is None) or None
    return Node(
        span_id=span.span_id,
        parent_id=span.parent_id,
        name=span.name,
        start=span.start,
        end=max(span.start, span.end),
        error=span.error,
        role=role,
        agent=reading.agent
        or (name_in(resource, "gen_ai.agent.name", "service.name") if operation or role else None),
        version=name_in(attributes, "gen_ai.agent.version"),
        operation=operation,
        tool=reading.tool if role == "tool" else None,
        input=last_input(inputs) if speaks else None,
        answer=answer,
        calls_tool=calls_tool,
        input_tokens=reading.input_tokens,
        output_tokens=reading.output_tokens,
        session_id=session_in(attributes) or reading.session_id or session_in(resource),
        model=reading.model if role in ("model", "agent", "chain") or reading.input_tokens else None,
        response_id=reading.response_id,
        over_mcp=reading.over_mcp or None,
        has_history=(len(inputs) > 1 and bool(earlier_turns(inputs))) or None,
        calls=calls,
        earlier_calls=earlier_calls,
        billing=billing_in(attributes),
    )
