"""Forms that the conventions allow, beyond those in the recorded traces."""

import json

import pytest

from evalshelf.formats.conventions import to_node
from evalshelf.formats.messages import find_messages, last_input
from evalshelf.formats.otlp import from_json
from evalshelf.formats.otlp.model import Event, Origin, RawSpan, Tally
from evalshelf.rules.traces.span_tree import SpanTree
from tests.support import chats, otlp

AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "bot"}
CHAT = {"gen_ai.operation.name": "chat"}
FIND = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}
KIND = "openinference.span.kind"


def said(role, text):
    return [{"role": role, "parts": [{"type": "text", "content": text}]}]


ASKED, ANSWERED = (
    {"gen_ai.input.messages": said("user", "Q")},
    {"gen_ai.output.messages": said("assistant", "A")},
)
TRACES = {
    "structured attributes": [AGENT | ASKED | ANSWERED, FIND],
    "on chat descendants": [AGENT, CHAT | ASKED, FIND, CHAT | ANSWERED],
    "a details event": [
        AGENT | {"events": [("gen_ai.client.inference.operation.details", ASKED | ANSWERED)]},
        FIND,
    ],
    "an event a message": [
        AGENT
        | {
            "events": [
                ("gen_ai.user.message", {"content": '[{"text": "Q"}]'}),
                ("gen_ai.choice", {"message": "A\n"}),
            ]
        },
        FIND,
    ],
    "older Pydantic AI": [
        {
            "agent_name": "bot",
            "all_messages_events": '[{"role": "user", "content": "Q"}]',
            "final_result": "A",
        },
        {"gen_ai.tool.name": "find"},
    ],
    "OpenInference values": [
        {KIND: "AGENT", "agent.name": "bot", "input.value": '{"task": "Q"}', "output.value": "A"},
        {KIND: "TOOL", "tool.name": "find"},
    ],
    "OpenInference flattened": [
        {KIND: "CHAIN", "name": "bot"},
        {KIND: "TOOL", "tool.name": "find"},
        {
            KIND: "LLM",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.text": "Q",
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.content": "A",
        },
    ],
    "older OpenLLMetry": [
        {"traceloop.span.kind": "agent", "traceloop.entity.name": "bot"},
        {"traceloop.span.kind": "tool", "traceloop.entity.name": "find"},
        {"llm.request.type": "chat", "gen_ai.prompt.0.content": "Q", "gen_ai.completion.0.content": "A"},
    ],
    "Vercel AI streaming": [
        {
            "ai.operationId": "ai.streamText",
            "ai.telemetry.functionId": "bot",
            "ai.prompt": '{"prompt": "Q"}',
            "ai.response.text": "A",
        },
        {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "find"},
    ],
}


@pytest.mark.parametrize("name", TRACES)
def test_each_form_gives_the_same_exchange(name):
    nodes = []
    for n, span in enumerate(map(dict, TRACES[name])):
        events = [Event(event, n, fields) for event, fields in span.pop("events", [])]
        head = "t", str(n), "0" if n else None, span.pop("name", "span"), n, n + 1, None
        nodes.append(to_node(RawSpan(*head, span, events, Origin({}, {}))))
    tree = SpanTree(nodes)
    [agent] = tree.owners(None)
    exchange = tree.exchange(agent)
    assert (agent.agent, exchange.input, exchange.tools, exchange.answer) == ("bot", "Q", ["find"], "A")


@pytest.mark.parametrize(
    "result",
    [
        {"role": "user", "content": [{"type": "tool_result", "content": "shipped"}]},
        {"role": "user", "parts": [{"type": "tool_call_response", "response": "shipped"}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find"}}]},
        {"role": "user", "content": [{"toolResult": {"content": []}}]},
        {"type": "tool", "data": {"content": "shipped"}},
    ],
)
def test_a_tool_result_is_never_the_input(result):
    assert last_input(find_messages(json.dumps([*said("user", "Old"), *said("user", "Q"), result]))) == "Q"


def test_a_chat_that_lost_its_oldest_attributes_still_gives_its_input():
    *asked, answer = chats.said(50, words=1)
    kept = dict(list(chats.as_openinference(asked, answer).items())[-128:])
    body = {
        "resourceSpans": [
            {"scopeSpans": [{"spans": [otlp.span(1, 1, kept) | {"droppedAttributesCount": 73}]}]}
        ]
    }
    [span] = from_json.read_spans(json.dumps(body).encode(), Tally())
    assert (to_node(span).input, span.attributes["otel.dropped_attributes_count"]) == (asked[-1][1], 73)
