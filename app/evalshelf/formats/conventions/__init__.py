"""One small reader for each tracing convention. A span may follow several; earlier readers win."""

from evalshelf.contracts.traces import AGENT_OPERATION
from evalshelf.formats.conventions import events, genai, openinference, openllmetry, pydantic_ai, vercel
from evalshelf.formats.conventions.reading import Reading, name_in
from evalshelf.formats.messages import last_answer, last_input
from evalshelf.formats.otlp.model import RawSpan
from evalshelf.rules.span_tree import Node, Role

_OTHER_READERS = (pydantic_ai.read, events.read, openinference.read, openllmetry.read, vercel.read)
_OPERATIONS: dict[Role | None, str] = {"agent": AGENT_OPERATION, "tool": "execute_tool", "model": "chat"}


def read_span(span: RawSpan) -> Reading:
    reading = genai.read(span)
    for read in _OTHER_READERS:
        if other := read(span):
            reading.fill_from(other)
    return reading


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
