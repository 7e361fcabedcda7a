import json
import threading

import pytest

from tests.support.api import EVALS, cases, ok, refused, scores
from tests.support.stub import completion, judged_case
from tests.support.waiting import until


def answered(api, **outputs):
    api.create(cases(*outputs, "crashed", reference="Kindly"))
    rows = [{"case_id": case_id, "output": output} for case_id, output in outputs.items()]
    api.record("r", [*rows, {"case_id": "crashed", "agent_error": "timeout"}])


@pytest.mark.both_databases
def test_each_output_is_scored_and_a_bad_answer_is_never_a_zero(api, register):
    answers = {
        "good": completion('{"score": 0.9, "reasoning": "Warm"}'),
        "poor": completion('```json\n{"score": 0, "reasoning": "Rude"}\n```'),
        "words": completion("Quite good"),
        "range": completion('{"score": 7}'),
        "refused": (400, b"Too long", {}),
        "html": b"<html>",
        "huge": completion("x" * 5_000_000),
    }
    answered(api, **{name: name for name in answers})
    stub = register("openai", lambda seen: answers[judged_case(seen)["output"]])
    job = api.ended(ok(api.judge(llm_name="tiny"), 202))
    assert [job[key] for key in ("status", "done", "total", "input_tokens")] == ["completed", 7, 7, 40]
    [summary] = api.run("r")["evaluators"]
    assert [summary[key] for key in ("passes", "failures", "errors")] == [1, 2, 5]
    [score] = ok(api.get(f"{EVALS}/scores?dataset_run_id=r&case_id=good"))["results"]
    assert [score[key] for key in ("value", "comment", "source", "evaluator")] == [
        0.9,
        "Warm",
        "judge",
        "tiny",
    ]
    assert "4 MiB" in api.trials("r", case_id="huge")[0]["scores"][0]["error"]
    assert "Kind" in stub.seen[0].body["messages"][0]["content"]
    assert judged_case(stub.seen[0]).keys() == {"input", "reference", "output"}


def test_no_more_calls_are_open_than_asked_for(api, register):
    answered(api, **dict.fromkeys("abcdefgh", "Hi"))
    release = threading.Event()
    stub = register("openai", lambda _: release.wait(60) and completion('{"score": 1}'))
    job = ok(api.judge(max_concurrency=3), 202)
    until(lambda: len(stub.seen) == 3)
    refused(api.judge(), 409)
    assert [pending["id"] for pending in api.run("r")["pending_judges"]] == [job["id"]]
    assert len(stub.seen) == 3
    release.set()
    assert (api.ended(job)["done"], len(stub.seen), api.run("r")["pending_judges"]) == (8, 8, [])
    assert api.ended(ok(api.judge(), 202))["done"] == 8
    assert api.run("r")["evaluators"][0]["passes"] == 8
    ok(api.post(f"{EVALS}/runs/r/baseline"))
    refused(api.judge(), 409)
    api.ended(ok(api.judge(score_name="another"), 202))


@pytest.mark.both_databases
def test_a_saved_rubric_is_tried_on_a_server_without_structured_output(api, register):
    answered(api, **dict.fromkeys("abcdefgh", "Hi"))

    def answer(seen):
        if "response_format" in seen.body:
            return 400, {"error": "response_format is not supported"}, {}
        return completion(json.dumps({"score": 1, "reasoning": "Fine"}))

    stub = register("openai", answer)
    refused(api.judge("r", "try", criteria=None), 422)
    rubric = ok(api.post(f"{EVALS}/rubrics", json={"name": "ok", "criteria": "Saved {text}"}))
    tried = ok(api.judge("r", "try", criteria=None, max_concurrency=1))
    assert [(trial["score"], trial["passed"]) for trial in tried["results"]] == [(1, True)] * 5
    assert (len(stub.seen), tried["input_tokens"], api.run("r")["evaluators"]) == (6, 50, [])
    assert "Saved {text}" in stub.seen[-1].body["messages"][0]["content"]
    ok(api.delete(f"{EVALS}/rubrics/{rubric['id']}"), 204)
    assert ok(api.get(f"{EVALS}/rubrics"))["items"] == []


def test_a_pass_that_cannot_work_says_why(api, register):
    answered(api, a="Hi")
    api.record("bare", scores(a=1))
    assert "no endpoint named 'openai'" in refused(api.judge(), 422)["error"]
    register("openai", lambda _: (401, b"", {}))
    register("http", dict)
    ok(api.post(f"{EVALS}/score-configs", json={"name": "stars", "min_value": 1, "max_value": 5}), 201)
    assert "no outputs" in refused(api.judge("bare"), 422)["error"]
    assert "HTTP agent" in refused(api.judge(llm_provider="bot"), 422)["error"]
    assert "outside 0 to 1" in refused(api.judge(score_name="stars"), 422)["error"]
    assert "without a key" in refused(api.judge("r", "try"), 422)["error"]
    assert "without a key" in api.ended(ok(api.judge(), 202))["error"]
    assert api.run("r")["status"] == "completed"
