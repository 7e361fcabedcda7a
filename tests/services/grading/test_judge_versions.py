import threading

import pytest

from tests.support.api import EVALS, ok, refused, run_path, scores
from tests.support.judging import NO_CREDIT, answered, by_words, figures, judged, rubric_of, save, versions
from tests.support.stub import completion, judged_case
from tests.support.waiting import until

OUTPUTS = {"a": "good", "b": "fair", "c": "poor"}


def listed(api, **query):
    found = ok(api.get(f"{EVALS}/scores", params=query))["results"]
    return sorted((score["judge_version"], score["superseded"]) for score in found)


@pytest.mark.both_databases
def test_the_same_three_are_one_version_and_only_saving_changes_the_saved_judge(api, register, tenant):
    answered(api, **OUTPUTS)
    stub = register("openai", by_words)
    tenant.endpoint("other", "openai", stub.url)
    assert save(api, "good\r\nonly")["version"] == 1
    assert judged(api, criteria=None)["model"] == "gpt-4o-mini"
    assert save(api, "good\nonly", llm_provider="other", llm_name="tiny")["version"] == 2
    for asked, used in [
        ({"criteria": None}, [2, "other", "tiny"]),
        ({"criteria": "good fair"}, [3, "other", "tiny"]),
        ({"criteria": None, "llm_name": "large"}, [4, "other", "large"]),
        (
            {"criteria": " good\nonly ", "llm_provider": "openai", "llm_name": "gpt-4o-mini"},
            [1, "openai", "gpt-4o-mini"],
        ),
        ({"criteria": None, "judge_version": 3, "score_name": "OK"}, [3, "other", "tiny"]),
    ]:
        job = judged(api, **asked)
        assert [job[key] for key in ("judge_version", "endpoint", "model")] == used
        assert (stub.seen[-1].body["model"], figures(api)[0]) == (used[2], used[0])
    found = versions(api, "Ok")
    assert [(one["version"], one["saved"]) for one in found] == [
        (4, False),
        (3, False),
        (2, True),
        (1, False),
    ]
    assert (found[1]["username"], found[3]["diff"]) == ("harness", None)
    assert found[1]["diff"].endswith(" model: tiny\n-good\n-only\n+good fair")

    assert [save(api, "good fair")[key] for key in ("version", "llm_name")] == [3, "tiny"]
    rubric = save(api, "good\nonly", llm_provider=None, llm_name=None)
    assert (rubric["version"], rubric["llm_name"]) == (1, None)
    ok(api.delete(f"{EVALS}/rubrics/{rubric['id']}"), 204)
    assert [one["saved"] for one in versions(api)] == [False] * 4
    assert "no version 9" in refused(api.judge(judge_version=9), 422)["error"]
    refused(api.post(f"{EVALS}/rubrics", json={"name": "ok", "criteria": "x", "llm_provider": "typo"}), 422)


@pytest.mark.both_databases
def test_a_pass_takes_effect_whole_and_earlier_scores_are_kept(api, register):
    answered(api, **OUTPUTS)
    turn = threading.Semaphore(3)
    stub = register("openai", lambda seen: turn.acquire(timeout=60) and by_words(seen))
    judged(api)
    before = api.run("r"), api.trials("r")
    job = ok(api.judge(criteria="good fair", max_concurrency=1), 202)
    turn.release(2)
    until(lambda: api.job(job)["done"] == 2 and len(stub.seen) == 6)
    assert (api.trials("r"), listed(api)) == (before[1], [(1, False)] * 3)
    cancelled = ok(api.post(job["_links"]["cancel"]["href"]))
    assert (api.run("r"), api.trials("r")) == before

    turn.release(10)
    assert ok(api.post(cancelled["_links"]["resume"]["href"]), 202)["cancelled"] is False
    assert [api.ended(job)[key] for key in ("status", "done", "total")] == ["completed", 3, 3]
    assert [judged_case(seen)["output"] for seen in stub.seen[3:]] == ["good", "fair", "poor", "poor"]
    assert (figures(api), api.run("r")["evaluators"][0]["judge_versions"]) == ([2, 2, 1, 0], [1, 2])
    assert listed(api) == [(1, True)] * 3 + [(2, False)] * 3
    assert listed(api, judge_version=1) == [(1, True)] * 3
    assert [[score["judge_version"] for score in trial["scores"]] for trial in api.trials("r")] == [[2]] * 3
    assert [trial["case_id"] for trial in api.trials("r", show="failed")] == ["c"]
    refused(api.post(cancelled["_links"]["resume"]["href"]), 409)


def test_a_failed_pass_changes_nothing_and_an_error_replaces_no_verdict_of_its_version(api, register):
    answered(api, **OUTPUTS)
    faults = {}
    register("openai", lambda seen: faults.get(judged_case(seen)["output"]) or by_words(seen))
    judged(api)
    faults["poor"] = NO_CREDIT
    assert "Insufficient credits" in judged(api, criteria="fair poor", max_concurrency=1)["error"]
    assert figures(api) == [1, 1, 2, 0]
    faults["poor"] = completion("Hm")
    judged(api)
    assert figures(api) == [1, 1, 2, 0]
    judged(api, criteria="good fair")
    assert figures(api) == [3, 2, 0, 1]
    faults.clear()
    judged(api, criteria="good fair")
    assert figures(api) == [3, 2, 1, 0]


def test_a_pass_without_a_verdict_fails_and_one_crash_is_no_rate(api, register):
    answered(api, **OUTPUTS)
    api.record("r", [{"case_id": "c", "agent_error": "timeout"}])
    faults = [(400, {"error": {"message": "Prompt too long"}}, {})]
    register("openai", lambda seen: faults[0] if faults else by_words(seen))
    job = judged(api)
    assert job["status"] == "failed" and "no verdicts" in job["error"] and "Prompt too long" in job["error"]
    assert (api.run("r")["pass_rate"], api.run("r")["evaluators"]) == (None, [])
    api.record("r", [{"case_id": "a", "name": "uploaded", "error": "down"}])
    assert [one["pass_rate"] for one in (api.run("r"), *api.run("r")["evaluators"])] == [None, None]
    assert api.record("dead", [{"case_id": "a", "agent_error": "boom"}])["pass_rate"] == 0

    faults.clear()
    ok(api.post(job["_links"]["resume"]["href"]), 202)
    assert (api.ended(job)["done"], figures(api)) == (2, [1, 1, 2, 0])


@pytest.mark.both_databases
def test_compare_uses_the_newest_version_that_both_have(api, register):
    ids = [f"c{n}" for n in range(24)]
    register("openai", by_words)
    for run_id in "ab":
        answered(api, run_id, **dict.fromkeys(ids, "fair"))
    judged(api, "a", "good fair")
    ok(api.post(run_path("a", "baseline")))
    judged(api, "b", "good")

    found = api.compare(margin=0.1)
    assert (found["verdict"], found["evaluators"], found["within_margin"]) == ("unclear", [], False)
    assert [(p["kind"], p["reason"]) for p in found["problems"]] == [
        ("evaluator_errors", "evaluator_changed")
    ]
    assert (found["counts"]["regression"], found["counts"]["missing"], found["settling"]) == (0, 0, None)
    [way] = found["unjudged"]
    assert way["command"] == "evalshelf evals judge a --name ok --judge-version 2"

    approved = api.run("a")["evaluators"][0], api.trials("a")
    assert judged(api, "a", None, judge_version=2)["status"] == "completed"
    assert (api.run("a")["evaluators"][0] | {"judge_versions": [1]}, api.trials("a")) == approved
    found = api.compare()
    assert (found["verdict"], found["problems"], found["unjudged"]) == ("same", [], [])
    assert (found["evaluators"][0]["judge_version"], found["evaluators"][0]["baseline"]["passes"]) == (2, 0)
    assert "version 2 of the judge, which both runs have" in found["notes"][0]
    case = ok(api.get(f"{EVALS}/compare/case?baseline=a&candidate=b&case_id=c0"))
    assert [score["judge_version"] for score in case["baseline"]["trials"][0]["scores"]] == [2]
    refused(api.judge("a", criteria="good"), 409)

    judged(api, "b", "good fair")
    judged(api, "b", "unshared")
    assert api.compare()["evaluators"][0]["judge_version"] == 2
    ok(api.post(run_path("b", "baseline")))
    assert (figures(api, "a"), figures(api, "b")[0]) == ([2, 0, 24, 0], 3)


def test_a_version_in_common_that_has_gaps_is_a_problem_until_they_are_filled(api, register):
    ids, unreadable = [f"c{n}" for n in range(24)], set()
    stub = register(
        "openai", lambda s: completion("Hm") if judged_case(s)["input"] in unreadable else by_words(s)
    )
    for run_id, output in (("a", "good"), ("b", "poor")):
        answered(api, run_id, **dict.fromkeys(ids, output) | {"c0": "good"})
    judged(api, "a")
    ok(api.post(run_path("a", "baseline")))
    judged(api, "b", "good only")
    unreadable.update(f"Question {case_id}" for case_id in ids[1:])
    judged(api, "a", "good only")
    found = api.compare()
    assert [(problem["kind"], problem["count"]) for problem in found["problems"]] == [("missing_cases", 23)]
    assert [(way["run_id"], way["judge_version"]) for way in found["unjudged"]] == [("a", 2)]
    unreadable.clear()
    calls = len(stub.seen)
    judged(api, "a", "good only")
    assert (len(stub.seen) - calls, api.compare()["verdict"], api.compare()["problems"]) == (23, "worse", [])
    refused(api.judge("a", criteria="good only"), 409)


@pytest.mark.both_databases
def test_a_resumed_pass_judges_again_what_has_been_replaced(api, register):
    answered(api, a="good", b="stop")
    register("openai", lambda seen: NO_CREDIT if judged_case(seen)["output"] == "stop" else by_words(seen))
    job = judged(api, max_concurrency=1)
    answered(api, a="poor", b="poor")
    ok(api.post(job["_links"]["resume"]["href"]), 202)
    assert (api.ended(job)["done"], figures(api)) == (2, [1, 0, 2, 0])


def test_compare_gives_no_rate_of_crashes_alone(api):
    api.record("a", scores(x=1, y=1))
    api.record(
        "b", [{"case_id": "x", "agent_error": "boom"}, {"case_id": "y", "name": "correct", "error": "down"}]
    )
    [evaluator] = api.compare()["evaluators"]
    assert (evaluator["candidate"]["pass_rate"], evaluator["candidate"]["mean"]) == (None, None)


def test_a_changed_judge_leaves_the_other_evaluators_in_the_verdict(api, register):
    ids = [f"c{n}" for n in range(24)]
    register("openai", by_words)
    for run_id, criteria, score in (("a", "fair", 0), ("b", "good", 1)):
        answered(api, run_id, **dict.fromkeys(ids, "fair"))
        api.record(run_id, scores(**dict.fromkeys(ids, score)))
        judged(api, run_id, criteria)
    found = api.compare()
    assert (found["verdict"], [e["name"] for e in found["evaluators"]]) == ("better", ["correct"])
    assert [problem["reason"] for problem in found["problems"]] == ["evaluator_changed"]
    assert [e["name"] for e in found["cases"]["results"][0]["evaluators"]] == ["correct"]


def test_a_judge_is_not_compared_with_an_upload_of_its_name(api, register):
    register("openai", by_words)
    for run_id in "ab":
        answered(api, run_id, **OUTPUTS)
    api.record("a", scores("ok", a=1, b=1, c=1))
    judged(api, "b")
    assert [problem["reason"] for problem in api.compare()["problems"]] == ["evaluator_changed"]
    api.record("b", scores("ok", a=1, b=1, c=1))
    assert (api.compare()["verdict"], figures(api, "b")) == ("same", [1, 1, 2, 0])


def test_uploads_that_name_other_evaluators_get_a_note_and_stay(api):
    def upload(run_id, evaluator, score):
        api.record(
            run_id, [row | {"evaluator": evaluator} for row in scores(**dict.fromkeys("abcdefgh", score))]
        )

    upload("a", "grader-1", 1)
    upload("b", "grader-2", 0)
    found = api.compare()
    assert found["verdict"] == "worse"
    assert "grader-1 in the baseline, and grader-2 in the candidate" in found["notes"][0]
    upload("b", "grader-1", 0)
    assert api.compare()["notes"] == []


def test_when_the_last_score_of_a_version_is_deleted_the_one_before_counts(api, register):
    answered(api, a="good")
    stub = register("openai", by_words)
    judged(api)
    judged(api, criteria="other")
    assert list(map(rubric_of, stub.seen)) == ["good", "other"]
    ok(api.delete(f"{EVALS}/scores/{api.trials('r')[0]['scores'][0]['id']}"), 204)
    assert figures(api) == [1, 1, 0, 0]
