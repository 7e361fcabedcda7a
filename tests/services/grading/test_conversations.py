"""Chats, follow-ups and whole tool calls, as endpoints and judges get them."""

import json

import pytest

from tests.support import otlp
from tests.support.judging import judged, save
from tests.support.stub import completion, judged_case

REFUND = {"name": "refund", "arguments": {"amount": 5}}
PLAYED = {
    "id": "a",
    "input": "Broken",
    "follow_ups": ["Yes", "Do that"],
    "expected_calls": [REFUND],
    "checks": [{"type": "number", "value": 5}],
}


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


WHOLE = chat("Broken", "Heard 1", "Yes", "Heard 3", "Do that", "Heard 5")


def bot(seen, amount=5):
    heard = len(seen.body["input"])
    calls = {1: ["look"], 5: [{"name": "refund", "arguments": {"amount": amount}, "result": {"ok": True}}]}
    return {"output": f"<think>Hm</think>Heard {heard}", "tools_called": calls.get(heard)}


@pytest.mark.both_databases
def test_follow_ups_are_played_and_the_judge_sees_all_of_it(api, register):
    api.create([PLAYED | {"reference": {"any_of": ["Heard 5", "Done"]}}])
    agent, judge = register("http", bot), register("openai", lambda _: completion('{"score": 1}'))
    save(api)
    assert api.ended(api.start(checks=["tools", "case", "exact"], judges=["ok"]))["status"] == "completed"
    assert [seen.body["input"] for seen in agent.seen] == [WHOLE[:1], WHOLE[:3], WHOLE[:5]]
    [trial] = api.trials("r")
    assert (trial["output"], trial["chat"], trial["tools_called"]) == ("Heard 5", WHOLE, ["look", "refund"])
    assert trial["tool_calls"][1] == REFUND | {"result": {"ok": True}, "error": None}
    assert [score["passed"] for score in trial["scores"]] == [True] * 4
    assert judged_case(judge.seen[0]) == {
        "input": WHOLE[:5],
        "reference": {"any_of": ["Heard 5", "Done"]},
        "tools_called": ["look", REFUND | {"result": {"ok": True}}],
        "output": "Heard 5",
    }
    assert "several right answers" in judge.seen[0].body["messages"][0]["content"]


def test_a_crash_in_a_later_turn_keeps_the_chat_so_far(api, register):
    api.create([PLAYED])
    register("http", lambda seen: (400, {"error": "Lost"}, {}) if len(seen.body["input"]) > 1 else bot(seen))
    api.ended(api.start(checks=["case"]))
    [trial] = api.trials("r")
    assert (trial["output"], trial["chat"], trial["tools_called"]) == (None, WHOLE[:3], ["look"])
    assert "Lost" in trial["agent_error"] and api.run("r")["agent_errors"] == 1


def test_a_model_plays_on_from_a_history_and_its_arguments_are_read(api, register):
    api.create([PLAYED | {"input": WHOLE[:3], "follow_ups": ["Do that"]}])
    call = {"id": "c", "function": {"name": "refund", "arguments": json.dumps({"amount": 5.0})}}
    stub = register(
        "openai", lambda seen: completion(f"Heard {len(seen.body['messages']) - 1}", tool_calls=[call])
    )
    job = api.ended(api.start(endpoint="openai", model="tiny", system_prompt="Be kind", checks=["tools"]))
    assert [seen.body["messages"][1:] for seen in stub.seen] == [WHOLE[:3], WHOLE[:5]]
    assert (job["input_tokens"], api.run("r")["passes"], api.trials("r")[0]["chat"]) == (20, 1, WHOLE)


def test_a_providers_fault_in_a_later_turn_is_not_the_agents(api, register):
    api.create([PLAYED])
    no_credit = 402, {"error": {"message": "Insufficient credits"}}, {}
    register("openai", lambda seen: no_credit if len(seen.body["messages"]) > 1 else completion("Hi"))
    assert api.ended(api.start(endpoint="openai", model="tiny"))["status"] == "failed"
    assert api.trials("r") == []


def test_a_wrong_argument_is_a_regression_that_compare_shows(api, register):
    api.create([PLAYED])
    stub = register("http", bot)
    api.ended(api.start(checks=["tools"], run_name="a"))
    stub.answer = lambda seen: bot(seen, amount=500)
    api.ended(api.start(checks=["tools"], run_name="b"))
    [row] = api.compare()["cases"]["results"]
    assert row["kind"] == "regression" and row["tools"][1] == {
        "name": "refund",
        "mark": "same",
        "changed_arguments": [{"argument": "amount", "before": "5", "after": "500"}],
    }
    for path in ("/evals/compare?", "/evals/compare/case?case_id=a&"):
        assert "amount: 5 → 500" in api.get(f"{path}baseline=a&candidate=b").text


def test_a_played_trial_has_the_calls_of_every_turn_in_its_trace(api, register):
    for n, name in ((1, "look"), (3, "refund")):
        api.spans(otlp.agent(1, number=n, age=60 - n), otlp.tool(1, n + 1, name, n, arguments={"n": n}))
    rows = [
        {"case_id": "a", "chat": WHOLE},
        {"case_id": "b", "tools_called": ["look"]},
        {"case_id": "c", "tools_called": ["other"]},
    ]
    api.record("r", [row | {"output": "Hi", "trace_id": otlp.trace_id(1)} for row in rows])
    assert [[call["arguments"] for call in trial["tool_calls"]] for trial in api.trials("r")] == [
        [{"n": 1}, {"n": 3}],
        [{"n": 1}],
        [None],
    ]
    assert api.get("/api/v1/traces?tool=refund").json()["count"] == 1
    judge = register("openai", lambda _: completion('{"score": 1}'))
    judged(api)
    assert [{"name": "look", "arguments": {"n": 1}}] in [
        judged_case(seen)["tools_called"] for seen in judge.seen
    ]


@pytest.mark.both_databases
def test_a_later_score_keeps_the_chat_and_a_later_output_replaces_it(api):
    api.record("r", [{"case_id": "a", "output": "Heard 5", "chat": WHOLE, "tools_called": [REFUND]}])
    api.record("r", [{"case_id": "a", "name": "ok", "score": 1, "tools_called": ["look"]}])
    assert [api.trials("r")[0][key] for key in ("chat", "tools_called")] == [WHOLE, ["look"]]
    api.record("r", [{"case_id": "a", "output": "New"}])
    assert api.trials("r")[0]["chat"] is None
