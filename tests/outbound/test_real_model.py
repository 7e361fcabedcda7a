"""Against a real OpenAI-compatible server, if one is named. docs/architecture.md says how to start one."""

import os

import pytest

from tests.support.api import EVALS, cases, ok
from tests.support.judging import save
from tests.support.waiting import until

URL = os.environ.get("MODEL_SERVER_URL")


@pytest.mark.skipif(not URL, reason="MODEL_SERVER_URL names no model server")
def test_a_model_answers_judges_and_is_tested_against_people(api, tenant):
    def ended(job):
        until(lambda: api.job(job)["status"] in ("completed", "failed"), 600)
        assert api.job(job)["error"] is None
        return api.job(job)

    tenant.endpoint("local", "openai", URL)
    model = ok(api.get(f"{EVALS}/endpoints/local/models"))["items"][0]
    capitals = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Spain": "Madrid"}
    questions = [
        cases(c, input=f"What is the capital of {c}?", reference=city)[0] for c, city in capitals.items()
    ]
    api.create([*questions, *cases("long", input="word " * 200_000)])
    save(api, "The output names the same city as the reference.", llm_provider="local", llm_name=model)

    job = ended(api.start(endpoint="local", model=model, checks=["contains"], judges=["ok"], timeout=300))
    assert job["done"] == 5 and job["input_tokens"] > job["output_tokens"] > 0
    trials = {trial["case_id"]: trial for trial in api.trials("r")}
    assert "HTTP 400" in trials.pop("long")["agent_error"]
    assert all(trial["output"] for trial in trials.values())
    assert [[score["judge_version"] for score in trial["scores"]] for trial in trials.values()] == [
        [None, 1]
    ] * 4

    for case_id, trial in trials.items():
        ok(api.score(run_id="r", case_id=case_id, value=trial["scores"][0]["value"]), 201)
    result = ended(ok(api.post(f"{EVALS}/rubrics/test", json={"name": "ok", "timeout": 300}), 202))["result"]
    assert result["count"] > 0 and result["count"] + result["errors"] == 4
