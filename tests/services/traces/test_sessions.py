"""Sessions, and the cases that keep their history."""

import json

import pytest

from tests.support.api import ok, refused
from tests.support.otlp import agent, score, span, tool, trace_id

SESSION = "/api/v1/traces/session"


def turn(number, question, answer, session="s/1", **fields):
    return agent(number, question, answer, {"session.id": session}, **{"age": 1000 - number} | fields)


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def previewed(api, **fields):
    report = ok(api.from_traces(dry_run=True, **fields))
    return report["preview"][::-1], " ".join(report["warnings"])


@pytest.mark.both_databases
def test_a_session_lists_its_turns_in_order(api, client):
    refund = tool(2, 2, "refund", arguments={"amount": 5}, status={"code": 2, "message": "Declined"})
    api.spans(turn(2, "Yes", "It failed"), refund, turn(1, "Broken", "Refund?"), turn(3, "Hi", "Hi", "other"))
    api.logs(score(2, 0.0))
    first, second = ok(api.get(SESSION, params={"id": "s/1"}))["results"]
    assert (first["input"], first["tool_calls"], second["scores"][0]["passed"]) == ("Broken", [], False)
    assert second["tool_calls"] == [
        {"name": "refund", "arguments": {"amount": 5}, "result": None, "error": "Declined"}
    ]
    assert [one.answer for one in client.iter_session_turns("s/1")] == ["Refund?", "It failed"]
    refused(api.get(SESSION, params={"id": "none"}), 404)


@pytest.mark.both_databases
def test_history_comes_from_the_sessions_earlier_traces(api):
    api.create()
    api.spans(
        turn(1, "Broken", "Refund?", name="triage"), turn(3, "Yes", "Card?"), turn(6, "Do that", "Done")
    )
    api.spans(turn(2, "Yes", None), turn(4, "Replayed", "Hi"), turn(5, "Other", "Hi", "other"))
    title = {"gen_ai.operation.name": "chat", "session.id": "s/1", "gen_ai.input.messages": "Name this chat"}
    api.spans(span(7, values=title, age=996), service_name="titles")
    api.record("r", [{"case_id": "a", "output": "Hi", "trace_id": trace_id(4)}])
    cases, warnings = previewed(api, history=True, skip_replays=True)
    assert [case["input"] for case in cases] == [
        chat("Broken", "Refund?", "Yes"),
        chat("Broken", "Refund?", "Yes"),
        "Other",
        chat("Broken", "Refund?", "Yes", "Card?", "Do that"),
    ]
    assert warnings == ""
    cases, warnings = previewed(api, skip_replays=True)
    assert cases[-1]["input"] == "Do that" and "3 cases lost their history" in warnings


def test_history_in_the_trace_goes_first_and_has_no_system_prompt_or_tools(api):
    api.create()
    looked = [{"role": "assistant", "tool_calls": [{"name": "look"}]}, {"role": "tool", "content": "Shipped"}]
    sent = [{"role": "system", "content": "Be kind"}, *chat("A"), *looked, *chat("A", "B", "Context.\nC")[1:]]
    guard = chat("Example", "safe", "Is this safe?")
    calls = [{"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(m)} for m in (guard, sent)]
    api.spans(turn(1, "Old", "Old"), turn(2, "C", "D"), *(span(2, n, c, 1) for n, c in enumerate(calls, 2)))
    assert previewed(api, history=True)[0][-1]["input"] == chat("A", "B", "C")


def test_a_very_long_session_says_what_it_left_out(api):
    api.create()
    api.spans(*(turn(n, f"Q{n}", f"A{n}") for n in range(1, 104)))
    [case], warnings = previewed(api, history=True, trace_ids=[trace_id(103)])
    assert (len(case["input"]), case["input"][0]["content"]) == (201, "Q3") and "last 100" in warnings


def test_chats_and_arguments_are_redacted_throughout(api):
    api.create()
    sent = {"to": ["kim@example.com"], "card": 4111111111111111, "amount": 5}
    api.spans(turn(1, "I am kim@example.com", "Hi kim@example.com"), turn(2, "Mail me", "Done"))
    api.spans(tool(2, 2, "mail", arguments=sent))
    case = previewed(api, history=True, redact=True, expected_arguments=True)[0][-1]
    assert case["input"] == chat("I am [EMAIL]", "Hi [EMAIL]", "Mail me")
    assert case["expected_calls"][0]["arguments"] == {"to": ["[EMAIL]"], "card": "[CARD]", "amount": 5}


def test_the_same_words_after_another_history_are_no_duplicate(api):
    api.create()
    api.spans(
        *(turn(n, text, "Sure?", str(n % 3)) for n, text in enumerate(["A", "A", "B", *["Yes"] * 3], 1))
    )
    assert ok(api.from_traces(history=True, skip_duplicate_inputs=True))["duplicate_inputs"] == 2


def test_arguments_are_expected_only_when_asked_and_unknown_ones_are_named(api):
    api.create()
    api.spans(agent(1), tool(1, 2, "look"), tool(1, 3, "refund", arguments={"amount": 5}))
    assert "expected_calls" not in previewed(api, expected_tools=True)[0][0]
    [case], warnings = previewed(api, expected_arguments=True)
    assert case["expected_tools"] == ["look", "refund"] and "were not sent in 1 trace" in warnings
    assert [call["arguments"] for call in case["expected_calls"]] == [{}, {"amount": 5}]


def test_the_command_reads_traces_and_keeps_history(api, cli):
    api.create()
    api.spans(
        turn(1, "Broken", "Refund?"), turn(2, "Yes", "Done\x1b[2J"), tool(2, 2, "refund", arguments={"n": 5})
    )
    assert cli("traces list --tool refund --from now-1d --sort tokens").stdout.count("s/1") == 1
    assert 'refund({"n": 5})' in cli(f"traces get {trace_id(2)}").stdout
    said = cli("traces session s/1").stdout
    assert said.index("Broken") < said.index("Yes") and "\x1b" not in said
    assert "lost its history" in cli("admin eval-sets add-traces core --dry-run").stderr
    cli("admin eval-sets add-traces core --history --expected-arguments")
    assert "[chat of 3] Yes" in cli("eval-sets get core").stdout and api.pull()["cases"][0]["expected_calls"]
