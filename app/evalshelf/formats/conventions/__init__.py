"""One small reader for each tracing convention. A span may follow several; earlier readers win."""

from evalshelf.contracts.traces import AGENT_OPERATION
from evalshelf.formats.conventions import events, genai, openinference, openllmetry, pydantic_ai, vercel
from evalshelf.formats.conventions.reading import Reading, name_in
from evalshelf.formats.messages import Said, last_answer, last_input
from evalshelf.formats.otlp.model import Event, RawSpan
from evalshelf.rules.traces.span_tree import Node, Role

_OTHER_READERS = (pydantic_ai.read, events.read, openinference.read, openllmetry.read, vercel.read)
_OPERATIONS: dict[Role | None, str] = {"agent": AGENT_OPERATION, "tool": "execute_tool", "model": "chat"}


def read_span(span: RawSpan) -> Reading:
    reading = genai.read(span)
    for read in _OTHER_READERS:
        if other := read(span):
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
        node = node._replace(answer=answer, calls_tool=calls_tool)
    return node._replace(input=node.input or last_input(reading.inputs))


def to_node(span: RawSpan) -> Node:
    reading = read_span(span)
    operation = name_in(span.attributes, "gen_ai.operation.name") or _OPERATIONS.get(reading.role)
    resource = span.origin.resource
    # A tool's arguments and result are not a conversation.
    speaks = reading.role != "tool"
    answer, calls_tool = last_answer(reading.outputs) if speaks else (None, None)
    return Node(
        span_id=span.span_id,
        parent_id=span.parent_id,
        name=span.name,
        start=span.start,
        end=max(span.start, span.end),
        error=span.error,
        role=reading.role,
        agent=reading.agent
        or (name_in(resource, "gen_ai.agent.name", "service.name") if operation else None),
        version=name_in(span.attributes, "gen_ai.agent.version"),
        operation=operation,
        tool=reading.tool,
        input=last_input(reading.inputs) if speaks else None,
        answer=answer,
        calls_tool=calls_tool,
        input_tokens=reading.input_tokens,
        output_tokens=reading.output_tokens,
    )
