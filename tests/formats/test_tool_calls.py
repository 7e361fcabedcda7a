"""The calls that a trace gives, in forms beyond those of the recorded traces."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.validation import unstorable
from evalshelf.formats.conventions import to_node
from evalshelf.formats.otlp.model import Event, Origin, RawSpan
from evalshelf.rules.common.calls import as_reported
from evalshelf.rules.traces.span_tree import SpanTree

KIND = "openinference.span.kind"
AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "bot"}
USER = {"role": "user", "content": "Q"}


def span(name, parent, start, end, attributes, error=None, events=(), service="shop"):
    origin = Origin({"service.name": service}, {})
    return to_node(RawSpan("t", name, parent, name, start, end, error, attributes, list(events), origin))


def tool(name, **more):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name} | {
        f"gen_ai.tool.call.{key}": value for key, value in more.items()
    }


def over_mcp(name):
    return tool(name) | {"mcp.method.name": "tools/call"}


def chat(inputs, *outputs):
    sides = {"gen_ai.input.messages": json.dumps(inputs), "gen_ai.output.messages": json.dumps(outputs)}
    return {"gen_ai.operation.name": "chat"} | sides


def asks(*names):
    calls = [{"id": name, "function": {"name": name, "arguments": '{"id": 1}'}} for name in names]
    return {"role": "assistant", "tool_calls": calls}


def calls_of(*nodes):
    return SpanTree(nodes).exchange().calls


@pytest.mark.parametrize(
    ("spans", "names"),
    [
        pytest.param(
            [
                ("a", "top", 1, 9, tool("shop_look")),
                ("b", "a", 2, 8, over_mcp("look")),
                ("c", "b", 3, 7, over_mcp("look")),
            ],
            ["shop_look"],
            id="framework, client and server",
        ),
        pytest.param(
            [("b", "top", 2, 8, over_mcp("look")), ("c", "b", 3, 7, over_mcp("look"))],
            ["look"],
            id="MCP alone",
        ),
        pytest.param(
            [
                (name, "top", n, 9, tool("look") if n < 3 else over_mcp("look"))
                for n, name in enumerate("abcd", 1)
            ],
            ["look", "look"],
            id="parallel, with the server's beside them",
        ),
        pytest.param(
            [("a", "top", 1, 9, tool("look_shop")), ("b", "a", 2, 8, over_mcp("look"))],
            ["look_shop"],
            id="the server's name last",
        ),
        pytest.param(
            [
                (name, "top", start, end, over_mcp("look"), None, (), service)
                for name, start, end, service in zip(
                    "abcd", (1, 2, 3, 4), (9, 8, 7, 6), ("shop", "shop", "orders", "orders"), strict=True
                )
            ],
            ["look", "look"],
            id="MCP alone, parallel, with the server's beside them",
        ),
        pytest.param(
            [("a", "top", 1, 9, tool("shop_look")), ("b", "top", 2, 8, over_mcp("look"))],
            ["shop_look"],
            id="a longer name beside the server's",
        ),
        pytest.param(
            [("a", "top", 1, 3, tool("web_search")), ("b", "top", 2, 8, over_mcp("search"))],
            ["web_search", "search"],
            id="a like name that took less time",
        ),
        pytest.param(
            [
                ("a", "top", 1, 9, tool("web_search", arguments='{"q": 1}')),
                ("b", "top", 2, 8, over_mcp("search") | tool("search", arguments='{"q": 2}')),
            ],
            ["web_search", "search"],
            id="a like name with other arguments",
        ),
        pytest.param(
            [("a", "top", 1, 3, tool("look")), ("b", "top", 5, 7, over_mcp("look"))],
            ["look", "look"],
            id="a later repeat",
        ),
        pytest.param(
            [("a", "top", 1, 9, tool("outlook")), ("b", "a", 2, 8, over_mcp("look"))],
            ["outlook", "look"],
            id="a tool that calls another",
        ),
        pytest.param(
            [("a", "top", 1, 9, tool("look", id="1")), ("b", "a", 2, 8, {KIND: "TOOL", "tool.name": "look"})],
            ["look"],
            id="two instrumentations",
        ),
        pytest.param(
            [("a", "top", 1, 9, tool("look", id="1")), ("b", "a", 2, 8, tool("look", id="2"))],
            ["look", "look"],
            id="a tool that calls itself",
        ),
    ],
)
def test_a_call_counts_once_and_a_real_repeat_twice(spans, names):
    calls = calls_of(span("top", None, 0, 10, AGENT), *(span(*one) for one in spans))
    assert [call.name for call in calls] == names


def test_an_echo_tells_what_the_clients_span_does_not():
    server = span(
        "b", "a", 2, 8, over_mcp("look") | {"gen_ai.tool.call.arguments": '{"id": 1}'}, "No such order"
    )
    assert calls_of(span("top", None, 0, 9, AGENT), span("a", "top", 1, 9, tool("look")), server) == [
        ToolCall("look", {"id": 1}, None, "No such order")
    ]


@pytest.mark.parametrize(
    ("attributes", "status", "events", "error"),
    [
        ({}, None, [], None),
        ({}, "Declined", [], "Declined"),
        ({}, "error", [Event("exception", 0, {"exception.message": "Declined"})], "Declined"),
        ({"error.type": "TimeoutError"}, None, [], "TimeoutError"),
        ({"gen_ai.tool.status": "error", "gen_ai.tool.call.result": "Declined"}, None, [], "Declined"),
        ({"gen_ai.tool.call.result": '{"isError": true, "content": [{"text": "No"}]}'}, None, [], "No"),
        ({"gen_ai.tool.call.result": '{"status": "error"}'}, None, [], None),
    ],
)
def test_a_failed_call_has_its_message(attributes, status, events, error):
    [call] = calls_of(
        span("top", None, 0, 9, AGENT), span("a", "top", 1, 2, tool("pay") | attributes, status, events)
    )
    assert call.error == error


@pytest.mark.parametrize(
    "turn",
    [
        [asks("look"), {"role": "tool", "tool_call_id": "look", "content": "Shipped"}],
        [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "t", "name": "look", "input": {"id": 1}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "content": [{"type": "text", "text": "Shipped"}]}],
            },
        ],
        [
            {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {"id": 1}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": "Shipped"}}]},
        ],
        [
            {"type": "function_call", "call_id": "c", "name": "look", "arguments": '{"id": 1}'},
            {"type": "function_call_output", "call_id": "c", "output": "Shipped"},
        ],
    ],
    ids=["OpenAI", "Anthropic", "Gemini", "Responses"],
)
@pytest.mark.parametrize("top", [{}, AGENT, None], ids=["a request", "an agent", "no parent"])
def test_calls_that_are_only_in_messages_are_this_turns(turn, top):
    before = [{"role": "user", "content": "Earlier"}, asks("old"), {"role": "tool", "content": "Old"}, USER]
    first = span("a", "top", 1, 2, chat(before, turn[0]))
    last = span("b", "top", 3, 4, chat(before + turn, {"role": "assistant", "content": "A"}))
    around = [] if top is None else [span("top", None, 0, 9, top)]
    for nodes in ([first, last], [last]):
        tree = SpanTree(around + nodes)
        assert tree.exchange().calls == [ToolCall("look", {"id": 1}, "Shipped")]
        assert (tree.exchange().answer, tree.agent_name()) == ("A", "bot" if top else "shop")


def test_openllmetrys_mcp_span_is_an_echo_with_the_arguments():
    given = json.dumps({"tool_name": "look", "arguments": {"id": 1}})
    told = {"traceloop.span.kind": "tool", "traceloop.entity.name": "look", "traceloop.entity.input": given}
    nodes = span("top", None, 0, 9, AGENT), span("a", "top", 1, 8, tool("look")), span("b", "a", 2, 7, told)
    assert calls_of(*nodes) == [ToolCall("look", {"id": 1})]


@pytest.mark.parametrize("errors", [("Timeout", None), (None, "Timeout")])
def test_the_last_attempt_says_whether_a_call_failed(errors):
    attempts = [span(f"b{n}", "a", 2 + 3 * n, 4 + 3 * n, over_mcp("look"), errors[n]) for n in range(2)]
    [call] = calls_of(span("top", None, 0, 9, AGENT), span("a", "top", 1, 8, tool("look")), *attempts)
    assert call.error == errors[1]


@pytest.mark.parametrize("spanned", ["look", "pay"])
@pytest.mark.parametrize("described", [tool, over_mcp])
def test_a_plain_client_keeps_its_calls_in_order_when_only_one_has_a_span(spanned, described):
    results = [{"role": "tool", "tool_call_id": name, "content": "Done"} for name in ("look", "pay")]
    calls = calls_of(
        span("a", "top", 1, 2, chat([USER], asks("look", "pay"))),
        span("b", "top", 3, 4, described(spanned)),
        span("c", "top", 5, 6, chat([USER, asks("look", "pay"), *results])),
    )
    assert calls == [ToolCall(name, {"id": 1}, "Done") for name in ("look", "pay")]


@pytest.mark.parametrize("described", [tool("look"), tool("find_order"), over_mcp("look")])
def test_a_span_is_not_counted_again_from_a_later_message(described):
    told = chat([USER, asks("look"), {"role": "tool", "content": "Done"}])
    assert len(calls_of(span("b", "top", 3, 4, described), span("c", "top", 5, 6, told))) == 1


def test_a_result_finds_its_call_where_the_provider_keeps_the_history():
    result = {"type": "function_call_output", "call_id": "look", "output": "Shipped"}
    first, last = span("a", "top", 1, 2, chat([USER], asks("look"))), span("b", "top", 3, 4, chat([result]))
    assert (calls_of(first, last), calls_of(last)) == ([ToolCall("look", {"id": 1}, "Shipped")], [])


@pytest.mark.parametrize(("result", "count"), [("Moved", 1), ('{"assistant": "Savings"}', 0)])
def test_a_transfer_is_a_call_unless_it_hands_off(result, count):
    told = chat([USER, asks("transfer_to_savings"), {"role": "tool", "content": result}])
    assert len(calls_of(span("top", None, 0, 9, AGENT), span("m", "top", 1, 2, told))) == count


@pytest.mark.parametrize("texts", [("Is this safe? Refund", "Refund"), ("Refund", "Observation: paid")])
def test_a_plain_clients_input_is_the_users_own_text(texts):
    nodes = [span(f"m{n}", "top", n, n + 1, chat([USER | {"content": texts[n]}])) for n in range(2)]
    assert SpanTree(nodes).exchange().input == "Refund"


@pytest.mark.parametrize(("given", "asked"), [(None, "Plan"), ("{}", "Plan"), ('{"question": "Q"}', "Q")])
def test_a_crew_without_inputs_is_asked_its_first_task(given, asked):
    crew = {KIND: "CHAIN", "crew_id": "1", "crew_tasks": '[{"description": "Plan"}]', "input.value": given}
    assert span("Crew.kickoff", None, 0, 1, crew).input == asked


def test_results_find_their_calls_by_id():
    results = [{"role": "tool", "tool_call_id": name, "content": name.upper()} for name in "ba"]
    calls = calls_of(span("m", None, 1, 2, chat([USER, asks("a", "b"), *results])))
    assert [(call.name, call.result) for call in calls] == [("a", "A"), ("b", "B")]


def test_a_frameworks_output_tool_is_no_call():
    assert (
        calls_of(span("top", None, 0, 9, AGENT), span("m", "top", 1, 2, chat([USER], asks("final_result"))))
        == []
    )


def test_a_sub_agent_is_not_taken_for_the_agent_around_it():
    outer = span("Runner", None, 0, 9, {KIND: "CHAIN", "input.value": "Q"})
    nodes = [
        span("a", "Runner", 1, 8, tool("ask")),
        span("b", "a", 2, 7, AGENT),
        span("c", "b", 3, 4, tool("pay")),
    ]
    tree = SpanTree([outer, *nodes])
    assert (tree.agent_name(), tree.exchange().tools) == ("Runner", ["ask"])


def test_a_name_with_a_runs_id_in_it_gives_way_to_the_services():
    assert span("Flow_42014abc-08ec-4e4e-8d77-d44dd5131505.run", None, 0, 1, {KIND: "CHAIN"}).agent == "shop"


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.conversation.id": "7"},
        {"session.id": 7},
        {"traceloop.association.properties.thread_id": "7"},
        {"ai.telemetry.metadata.sessionId": "7"},
        {"gcp.vertex.agent.session_id": "7"},
        {KIND: "CHAIN", "metadata": '{"thread_id": "7"}'},
    ],
)
def test_a_session_goes_by_any_frameworks_name(attributes):
    other = span("top", None, 0, 9, {"thread.id": 1, "mcp.session.id": "m"})
    assert SpanTree([other, span("a", "top", 1, 2, attributes)]).session_id() == "7"


KEYS = [
    "role",
    "content",
    "parts",
    "type",
    "name",
    "function",
    "arguments",
    "tool_calls",
    "id",
    "text",
    "output",
]
WORDS = ["user", "assistant", "tool", "tool_call", "tool_result", "\0", "\ud800", '{"a": NaN}', "{'a': 1}"]
anything = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)


@given(anything, anything)
def test_whatever_a_span_holds_gives_calls_that_can_be_stored(one, other):
    said = {"role": "assistant", "tool_calls": [{"name": "a", "arguments": one}, other], "content": other}
    model = span("m", None, 0, 1, chat([USER, said, {"role": "tool", "content": one}, other], said))
    used = span("t", "m", 2, 3, tool("a", arguments=json.dumps(one), result=json.dumps(other)))
    assert unstorable([as_reported(calls_of(model)), as_reported(calls_of(model, used))]) == []
    json.dumps([astuple(model), astuple(used)], ensure_ascii=False, allow_nan=False).encode()
