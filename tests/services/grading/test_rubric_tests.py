import pytest
from sklearn.metrics import cohen_kappa_score

from tests.support import otlp
from tests.support.api import EVALS, ok, refused
from tests.support.judging import NO_CREDIT, answered, by_words, save, versions
from tests.support.stub import completion, judged_case

OUTPUTS = {"a": "good", "b": "good", "c": "fair", "d": "poor", "e": "poor", "unscored": "good"}
PEOPLE = {"a": 1, "b": 1, "c": 1, "d": 0, "e": 0}


@pytest.fixture
def reviewed(api):
    answered(api, **OUTPUTS)
    for case_id, value in PEOPLE.items():
        ok(api.score(run_id="r", case_id=case_id, value=value, comment=f"About {case_id}"), 201)
    api.spans(otlp.agent(1, "Hello", "rude"))
    ok(api.score(trace_id=otlp.trace_id(1), value=0, comment="Rude"), 201)


def start(api, **fields):
    return api.post(f"{EVALS}/rubrics/test", json={"name": "ok"} | fields)


def result_of(api, **fields):
    return api.ended(ok(start(api, **fields), 202))["result"]


@pytest.mark.both_databases
def test_a_rubric_is_run_over_what_people_scored_and_touches_nothing(api, register, reviewed):
    stub = register("openai", by_words)
    save(api, "saved")
    before = api.run("r"), ok(api.get(f"{EVALS}/scores")), ok(api.get(f"{EVALS}/rubrics"))
    job = api.ended(ok(start(api, criteria="good rude", llm_name="tiny"), 202))
    assert (api.run("r"), ok(api.get(f"{EVALS}/scores")), ok(api.get(f"{EVALS}/rubrics"))) == before
    assert [job[key] for key in ("kind", "run_id", "done", "judge_version")] == ["rubric_test", None, 6, 2]
    result = job["result"]
    assert (result["count"], result["agreement"], result["errors"], len(stub.seen)) == (6, 4 / 6, 0, 6)
    assert result["kappa"] == pytest.approx(cohen_kappa_score([1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 1]))
    assert result["kappa_interval"][0] < 0 < result["kappa"] < result["kappa_interval"][1]
    assert [result[k] for k in ("both_pass", "both_fail", "only_human_pass", "only_judge_pass")] == [
        2,
        2,
        1,
        1,
    ]
    assert [(d["case_id"], d["trace_id"], d["comment"], d["reasoning"]) for d in result["disagreements"]] == [
        (None, otlp.trace_id(1), "Rude", "rude is listed"),
        ("c", None, "About c", "fair is not listed"),
    ]
    assert [ok(api.get(f"{EVALS}/jobs?kind={kind}"))["count"] for kind in ("", "judge", "rubric_test")] == [
        0,
        0,
        1,
    ]

    better = result_of(api, criteria="good fair", llm_name="tiny")
    assert [better["against"][key] for key in ("judge_version", "count", "fixed", "broken")] == [2, 6, 2, 0]
    assert better["against"]["summary"].startswith("No clear change")
    assert [one["test"] and one["test"]["agreement"] for one in versions(api)] == [1, 4 / 6, None]


def test_a_judge_that_passes_everything_is_called_out(api, register, reviewed):
    register("openai", lambda _: completion('{"score": 1}'))
    result = result_of(api, criteria="Anything")
    assert (result["agreement"], result["kappa"]) == (0.5, 0)
    assert "passes everything, even the 3 that people failed" in result["warnings"][0]


def test_errors_and_what_cannot_be_judged_are_counted_and_no_disagreement(api, register, reviewed, tenant):
    register(
        "openai", lambda seen: completion("Hm") if judged_case(seen)["output"] == "poor" else by_words(seen)
    )
    api.record("r", [{"case_id": "a", "agent_error": "timeout"}])
    ok(api.score(trace_id=otlp.trace_id(9)), 201)
    result = result_of(api, criteria="good fair")
    assert [result[key] for key in ("count", "agreement", "errors", "skipped")] == [3, 1, 2, 2]
    assert "2 errors of the judge" in result["warnings"][-2]
    without_traces = tenant.api("evals:read", "evals:write")
    job = api.ended(ok(start(api, criteria="good fair rude"), 202))
    reasons = [one.job(job)["result"]["disagreements"][0]["reasoning"] for one in (api, without_traces)]
    assert reasons == ["rude is listed", None]
    blind = result_of(without_traces, criteria="good fair")
    assert blind["count"] == 2 and any("need traces:read" in warning for warning in blind["warnings"])


def test_a_test_that_cannot_work_says_why_and_can_be_resumed(api, register, reviewed):
    faults = [NO_CREDIT]
    register("openai", lambda seen: faults[0] if faults else by_words(seen))
    assert "criteria: is required" in refused(start(api), 422)["error"]
    assert "nothing to test on" in refused(start(api, name="other", criteria="x"), 422)["error"]
    ok(api.score(run_id="r", case_id="a", name="stars", value=4), 201)
    assert "pass threshold" in refused(start(api, name="stars", criteria="x"), 422)["error"]
    job = api.ended(ok(start(api, criteria="good"), 202))
    assert (job["status"], job["result"]) == ("failed", None)
    faults[0] = completion("Hm")
    ok(api.post(job["_links"]["resume"]["href"]), 202)
    assert "no verdicts" in api.ended(job)["error"]
    faults.clear()
    ok(api.post(job["_links"]["resume"]["href"]), 202)
    assert api.ended(job)["result"]["count"] == 6
