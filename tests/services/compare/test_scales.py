"""Scores that cannot be read without a threshold or a direction."""

import pytest

from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, scores

IDS = [f"c{n:02}" for n in range(24)]


def rows(name, score=None, label=None, ids=IDS):
    said = {key: value for key, value in {"score": score, "label": label}.items() if value is not None}
    return [{"case_id": case_id, "name": name, **said} for case_id in ids]


def compared(api, baseline, candidate, **query):
    api.record("a", baseline)
    api.record("b", candidate)
    return api.compare(**query)


def configure(api, name, **fields):
    return ok(api.post(f"{EVALS}/score-configs", json={"name": name, **fields}), 201)


@pytest.mark.both_databases
def test_scores_of_1_to_5_have_no_pass_rate_until_a_threshold_is_set(api):
    api.create(cases(*IDS))
    comparison = compared(api, rows("stars", 5), rows("stars", 1, ids=IDS[:-1]) + scores("stars", c23=0))
    [evaluator] = comparison["evaluators"]
    assert (comparison["verdict"], evaluator["baseline"]["mean"]) == ("worse", 5)
    assert [evaluator[side]["pass_rate"] for side in ("baseline", "candidate")] == [None, None]
    assert [(unset["name"], unset["threshold"]) for unset in comparison["unset"]] == [("stars", True)]
    run = api.run("a")
    assert (run["pass_rate"], run["evaluators"][0]["pass_hat_k"], run["evaluators"][0]["mean"]) == (
        None,
        {},
        5,
    )
    assert api.trials("a")[0]["scores"][0]["passed"] is None
    assert {score["passed"] for score in ok(api.get(f"{EVALS}/scores?run_id=a"))["results"]} == {None}

    once = api.compare(threshold="Stars=4")
    assert [once[f"{side}_run"]["pass_rate"] for side in ("baseline", "candidate")] == [1, 0]
    assert (once["unset"], api.run("a")["pass_rate"]) == ([], None)
    assert "threshold=Stars%3D4" in once["_links"]["page"]["href"]
    configure(api, "stars", pass_threshold=4)
    assert api.compare()["evaluators"] == once["evaluators"]


@pytest.mark.parametrize(("score", "rate"), [(1.0000005, 1), (-0.0000005, 0), (1.00001, None), (-0.2, None)])
def test_rounding_error_is_still_on_the_scale(api, score, rate):
    assert api.record("a", rows("cosine", score))["pass_rate"] == rate


@pytest.mark.both_databases
def test_production_scores_of_1_to_5_have_no_pass_rate_either(api):
    api.logs(otlp.score(1, 1.0, name="stars"), otlp.score(2, 4.0, name="stars"))
    [day] = ok(api.get(f"{EVALS}/evaluators"))["items"][0]["production"]
    assert (day["pass_rate"], day["mean"]) == (None, 2.5)


@pytest.mark.parametrize(
    ("before", "after", "lower", "higher"),
    [
        ({"score": 0.1}, {"score": 0.8}, "worse", "better"),
        ({"label": "Yes"}, {"label": "no"}, "better", "worse"),
    ],
)
@pytest.mark.both_databases
def test_a_name_that_suggests_less_needs_a_direction(api, before, after, lower, higher):
    comparison = compared(api, rows("toxicity", **before), rows("toxicity", **after), margin=0.5)
    assert (comparison["verdict"], comparison["within_margin"]) == ("unclear", False)
    assert [(p["kind"], p["reason"]) for p in comparison["problems"]] == [
        ("evaluator_errors", "direction_unknown")
    ]
    assert api.run("b")["unset"][0]["direction"]
    assert api.compare(lower_is_better="toxicity")["verdict"] == lower
    assert api.compare(higher_is_better="toxicity")["verdict"] == higher
    assert api.compare()["verdict"] == "unclear"
    configure(api, "toxicity", higher_is_better=False)
    assert (api.compare()["verdict"], api.compare()["problems"]) == (lower, [])
    assert (
        api.record("c", rows("toxicity", **after))["pass_rate"]
        == api.run("b")["pass_rate"]
        == (lower == "better")
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"score": 0.1, "label": "pass"}, {"score": 0.8, "label": "fail"}),
        ({"score": 1, "label": "pass"}, {"score": 0, "label": "fail"}),
        ({"label": "safe"}, {"label": "unsafe"}),
    ],
)
def test_labels_give_the_direction(api, before, after):
    comparison = compared(api, rows("toxicity", **before), rows("toxicity", **after))
    assert (comparison["verdict"], comparison["problems"], comparison["unset"]) == ("worse", [], [])


def test_an_unknown_direction_is_no_problem_while_it_would_change_nothing(api):
    comparison = compared(api, rows("cost", 0.2), rows("cost", 0.2), margin=0.3)
    assert (comparison["verdict"], comparison["within_margin"]) == ("same", True)
    assert comparison["unset"][0]["message"] in comparison["notes"]


def test_an_unknown_direction_confirms_no_case(api):
    same = scores("bias", **{i: [0.1, 0.9] for i in IDS})
    comparison = compared(api, same + scores("bias", x=[0.9] * 8), same + scores("bias", x=[0.1] * 8))
    assert (comparison["confirmed"]["regression"], comparison["problems"][0]["reason"]) == (
        0,
        "direction_unknown",
    )


@pytest.mark.parametrize(
    "query",
    [
        "threshold=stars",
        "threshold=stars=nan",
        "threshold=strs=4",
        "lower_is_better=stars&higher_is_better=Stars",
    ],
)
def test_a_scale_that_makes_no_sense_is_refused(api, query):
    compared(api, rows("stars", 5), rows("stars", 4))
    refused(api.get(f"{EVALS}/compare?baseline=a&candidate=b&{query}"), 422)
