"""Judges inside a run."""

import threading

import pytest

from tests.support.api import EVALS, SETS, cases, ok, refused
from tests.support.judging import NO_CREDIT, answered, by_words, figures, judged, rubric_of, save
from tests.support.stub import completion
from tests.support.waiting import until


@pytest.mark.both_databases
def test_trials_are_judged_as_they_finish_by_the_version_that_was_saved_at_the_start(api, register):
    api.create(cases("good", "poor", "crash", "slow"))
    release = threading.Event()

    def agent(seen):
        case_id = seen.body["case_id"]
        return (
            (400, b"", {})
            if case_id == "crash"
            else (case_id != "slow" or release.wait(60)) and {"output": case_id}
        )

    register("http", agent)
    judge = register("openai", by_words)
    save(api, "good slow")
    job = api.start(judges=["OK"], checks=["json"])
    until(lambda: api.job(job)["done"] == 3)
    assert (job["judges"], figures(api)) == (["ok@1"], [1, 1, 2, 0])
    save(api, "reworded")
    release.set()
    assert [api.ended(job)[key] for key in ("status", "done", "total", "input_tokens")] == [
        "completed",
        4,
        4,
        30,
    ]
    assert (figures(api), set(map(rubric_of, judge.seen))) == ([1, 2, 2, 0], {"good slow"})
    assert api.start(judges=["ok@1", "ok@1"], run_name="again")["judges"] == ["ok@1"]
    for judges in (["missing"], ["ok@7"], ["ok", "ok@1"]):
        refused(api.post(f"{SETS}/core/runs", json={"endpoint": "bot", "judges": judges}), 422)


@pytest.mark.parametrize(("fault", "status"), [(NO_CREDIT, "failed"), (completion("Hm"), "completed")])
def test_a_judge_that_fails_costs_no_answer(api, register, fault, status):
    api.create(cases(*"abc"))
    agent, faults = register("http", lambda _: {"output": "good"}), [fault]
    register("openai", lambda seen: faults[0] if faults else by_words(seen))
    save(api)
    job = api.ended(api.start(judges=["ok"], max_concurrency=1))
    assert job["status"] == "failed"
    assert [api.run("r")[key] for key in ("status", "agent_errors", "pass_rate")] == [status, 0, None]
    faults.clear()
    ok(api.post(job["_links"]["resume"]["href"]), 202)
    assert [api.ended(job)[key] for key in ("status", "done", "total")] == ["completed", 3, 3]
    assert (figures(api), len(agent.seen), api.run("r")["status"]) == ([1, 3, 0, 0], 3, "completed")


def test_settling_a_judged_comparison_judges_the_new_run_alike(api, register):
    ids = [f"c{n}" for n in range(30)]
    api.create(cases(*ids))
    rows = [{"case_id": i, "trial": n, "output": "good"} for i in ids for n in range(2)]
    api.record("a", rows)
    unlucky = {"c0", "c1"}
    register("http", lambda seen: {"output": "poor" if seen.body["case_id"] in unlucky else "good"})
    register("openai", by_words)
    judged(api, "a")
    api.ended(api.start(run_name="b", judges=["ok@1"]))
    save(api, "reworded since")
    assert api.compare(margin=0.1)["settling"]["endpoint"] == "bot"
    unlucky.clear()
    job = api.ended(ok(api.post(f"{EVALS}/compare/settle", json={"baseline": "a", "candidate": "b"}), 202))
    assert (job["judges"], api.compare("a", job["run_id"], margin=0.1)["within_margin"]) == (["ok@1"], True)


@pytest.mark.both_databases
def test_only_new_trials_of_an_open_run_are_judged_by_one_job(api, register):
    answered(api, "other", a="", b="")
    stub = register("openai", by_words)
    api.record("r", [{"case_id": "a", "output": "good"}], partial=True)
    refused(api.judge(), 409)
    first = judged(api, only_new=True)
    assert ok(api.judge(criteria="good", only_new=True), 202)["status"] == "completed"
    api.record("r", [{"case_id": "b", "output": "poor"}], partial=True)
    again = judged(api, only_new=True)
    assert (again["id"], again["done"], len(stub.seen), figures(api)) == (first["id"], 2, 2, [1, 1, 1, 0])
