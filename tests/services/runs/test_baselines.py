"""On an approved baseline no trial and no machine score is ever replaced or removed."""

import threading

import pytest

from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, run_path, scores
from tests.support.showcase import DEFINITION
from tests.support.stub import completion
from tests.support.waiting import until

KIND = completion('{"score": 1}')


@pytest.fixture
def recorded(api):
    api.create([*cases("a", tags=["refunds"]), *cases("b")])
    api.record("r", [row | {"output": {"resolved": True, "late": False}} for row in scores(a=1, b=0)])


@pytest.fixture
def approved(api, recorded):
    ok(api.post(run_path("r", "baseline")))


def classify(api, name, agent="support-triage", field="resolved"):
    config = DEFINITION | {"prediction": {"field": field}}
    made = ok(api.post(f"{EVALS}/definitions", json={"agent": agent, "name": name, "config": config}), 201)
    return api.post(f"{EVALS}/definitions/{made['id']}/run", json={"snapshot": "r"})


def state(api):
    return api.run("r"), api.trials("r")


def test_it_takes_no_results_and_loses_no_machine_score(api, approved):
    before = state(api)
    refused(api.send_results("r", scores(a=0)), 409)
    refused(api.send_results("r", scores("new", a=0)), 409)
    assert "approved baseline" in str(api.logs(otlp.score(1, 0.0, values=otlp.in_run("r", "a"))))
    refused(api.delete(f"{EVALS}/scores/{before[1][0]['scores'][0]['id']}"), 409)
    assert state(api) == before


def test_a_classification_adds_an_evaluator_and_changes_none(api, approved):
    first = ok(classify(api, "resolution"))
    before = state(api)
    assert [evaluator["name"] for evaluator in before[0]["evaluators"]] == ["correct", "resolution"]
    assert "must not change" in refused(classify(api, "resolution", "another", "late"), 409)["error"]
    refused(classify(api, "correct"), 409)
    again = ok(api.post(f"{EVALS}/definitions/{first['eval_id']}/run", json={"snapshot": "r"}))
    assert again["confusion_matrix"] == first["confusion_matrix"]
    assert state(api) == before


def test_another_run_is_classified_anew(api, recorded):
    ok(classify(api, "resolution"))
    ok(classify(api, "resolution", "another", "late"))
    assert [trial["scores"][1]["passed"] for trial in api.trials("r")] == [False, True]


def test_a_judge_adds_an_evaluator_and_replaces_not_even_its_errors(api, approved, register):
    answers = [completion("Unreadable"), KIND]
    register("openai", lambda _: answers.pop())
    refused(api.judge(score_name="correct"), 409)
    assert api.ended(ok(api.judge(), 202))["status"] == "completed"
    assert api.run("r")["evaluators"][1]["errors"] == 1
    refused(api.judge(), 409)


def test_a_judge_may_use_a_name_that_only_people_have(api, approved, register):
    register("openai", lambda _: KIND)
    ok(api.score(run_id="r", case_id="a", value=0), 201)
    api.ended(ok(api.judge(), 202))
    assert [api.run("r")["evaluators"][1][key] for key in ("passes", "failures")] == [1, 1]


def test_a_judge_stops_when_its_name_was_taken_meanwhile(api, approved, register):
    release = threading.Event()
    stub = register("openai", lambda _: release.wait(60) and KIND)
    job = ok(api.judge(), 202)
    until(lambda: stub.seen)
    ok(classify(api, "ok"))
    before = api.trials("r")
    release.set()
    assert "must not change" in api.ended(job)["error"]
    assert api.trials("r") == before


def test_people_score_it_and_take_their_scores_back(api, approved):
    before = state(api)
    for value in (0, 1):
        given = ok(api.score(run_id="r", case_id="b", name="correct", value=value), 201)
    assert api.run("r")["pass_rate"] == 1
    ok(api.delete(f"{EVALS}/scores/{given['id']}"), 204)
    assert state(api) == before


@pytest.mark.both_databases
def test_a_run_is_not_approved_while_a_job_writes_to_it(api, recorded, register):
    release = threading.Event()
    register("openai", lambda _: release.wait(60) and KIND)
    job = ok(api.judge(score_name="correct"), 202)
    assert f"job {job['id']}" in refused(api.post(run_path("r", "baseline")), 409)["error"]
    assert not api.run("r")["is_baseline"]
    release.set()
    api.ended(job)
    assert ok(api.post(run_path("r", "baseline")))["pass_rate"] == 1


def test_a_late_span_does_not_give_it_to_another_agent(api):
    api.logs(otlp.score(1, 1.0, values=otlp.in_run("r", "a")))
    ok(api.post(run_path("r", "finish")))
    ok(api.post(run_path("r", "baseline")))
    api.spans(otlp.agent(1, name="other", values={"gen_ai.agent.version": "v9"}))
    run, [trial] = state(api)
    assert trial["output"] == "Hi"
    assert [(named["agent"], named["version"]) for named in (run, *trial["scores"])] == [
        ("unknown", "unknown")
    ] * 2
