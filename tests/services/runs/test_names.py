"""One evaluator in several spellings."""

import pytest

from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, run_path, scores


def names(run):
    return [evaluator["name"] for evaluator in run["evaluators"]]


@pytest.mark.both_databases
def test_another_spelling_is_the_same_evaluator_wherever_a_name_is_taken(api):
    api.create(cases("c"))
    api.record("a", scores("Qualité", c=1))
    run = api.record("b", scores("qualite\u0301", c=0))
    assert names(run) == ["Qualité"] and "recorded under Qualité" in run["warnings"][0]
    assert api.compare(evaluator="QUALITÉ")["cases"]["count"] == 1
    assert ok(api.get(f"{EVALS}/scores?name=qualité"))["count"] == 2
    assert ok(api.score(name="QUALITÉ", run_id="b", case_id="c"), 201)["name"] == "Qualité"
    assert ok(api.post(f"{EVALS}/rubrics", json={"name": "qualité", "criteria": "Kind"}))["name"] == "Qualité"
    assert ok(api.post(f"{EVALS}/score-configs", json={"name": "qualité"}), 201)["name"] == "Qualité"
    refused(api.post(f"{EVALS}/score-configs", json={"name": "QUALITÉ"}), 409)
    api.spans(otlp.agent(1))
    api.logs(otlp.score(1, 0.0, name="QUALITÉ"), otlp.score(2, 1.0, None, otlp.in_run("o", "c"), "qualité"))
    assert ok(api.from_traces(failing_evaluator="qualité"))["added"] == 1
    assert [evaluator["name"] for evaluator in ok(api.get(f"{EVALS}/evaluators"))["items"]] == ["Qualité"]


def test_two_spellings_in_one_file_stay_apart_from_then_on(api):
    run = api.record("a", scores("Tone", c=1) + scores("tone", c=0))
    assert names(run) == ["Tone", "tone"] and "kept apart: Tone" in run["warnings"][0]
    assert names(api.record("b", scores("tone", c=1))) == ["tone"]
    assert names(api.record("c", scores("TONE", c=1))) == ["Tone"]


def test_another_spelling_does_not_get_past_an_approved_baseline(api, register):
    register("openai", lambda _: None)
    api.record("r", [row | {"output": "Hi"} for row in scores("OK", c=1)])
    ok(api.post(run_path("r", "baseline")))
    refused(api.judge(score_name="ok"), 409)
