import random

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, run_path, scores


def listed(api, **query):
    return ok(api.get(f"{EVALS}/scores", params=query))["results"]


@pytest.mark.both_databases
def test_a_persons_score_outranks_and_both_are_kept(api, tenant):
    api.record("r", scores("ok", a=0, b=0))
    member, other = tenant.session("member"), tenant.session("member")
    ok(member.score(run_id="r", case_id="a", value=0), 201)
    given = ok(member.score(run_id="r", case_id="a", comment="Fine"), 201)
    assert [given[key] for key in ("source", "user_email", "comment")] == ["human", member.email, "Fine"]
    assert api.run("r")["pass_rate"] == 0.5
    assert {s["source"]: s["outranked"] for s in api.trials("r")[0]["scores"]} == {
        "harness": True,
        "human": False,
    }
    assert [trial["case_id"] for trial in api.trials("r", show="failed")] == ["b"]
    assert api.get(run_path("r", "export")).text.splitlines()[1] == "a,,,,,1.0,0,"
    assert [score["id"] for score in listed(api, user_email=member.email.upper())] == [given["id"]]

    refused(other.delete(f"{EVALS}/scores/{given['id']}"), 403)
    refused(member.delete(f"{EVALS}/scores/{listed(api, source='harness')[0]['id']}"), 403)
    assert len(listed(api, run_id="r")) == 3
    ok(member.delete(f"{EVALS}/scores/{given['id']}"), 204)
    assert api.run("r")["pass_rate"] == 0


@pytest.mark.both_databases
def test_a_trace_stands_for_its_trial_or_else_for_itself(api):
    api.spans(otlp.agent(1), otlp.agent(2))
    api.record("r", [{"case_id": "a", "output": "Hi", "trace_id": otlp.trace_id(1)}])
    assert ok(api.score(trace_id=otlp.trace_id(1)), 201)["dataset_run_id"] == "r"
    for value in (1, 0):
        alone = ok(api.score(trace_id=otlp.trace_id(2), value=value), 201)
    assert (alone["run_id"], alone["agent"]) == (None, "support-triage")
    assert [score["value"] for score in api.trace(otlp.trace_id(2))["scores"]] == [0]
    assert listed(api, trace_id=otlp.trace_id(2), name="ok") == [alone]
    refused(api.score(trace_id=otlp.trace_id(2), dataset_run_id="r"), 422)
    refused(api.score(run_id="r", case_id="a", trial=1), 404)
    refused(api.score(), 422)


@pytest.mark.parametrize(
    ("config", "good", "bad", "label", "passed"),
    [
        ({"min_value": 1, "max_value": 5, "pass_threshold": 4}, 3, 6, None, False),
        ({"data_type": "BOOLEAN", "higher_is_better": False}, 0, 0.5, None, True),
        ({"data_type": "CATEGORICAL", "categories": [{"value": 2, "label": "great"}]}, 2, 1, "great", True),
    ],
)
@pytest.mark.both_databases
def test_scores_are_held_to_their_config(api, config, good, bad, label, passed):
    made = ok(api.post(f"{EVALS}/score-configs", json={"name": "ok", **config}), 201)
    subject = {"trace_id": otlp.trace_id(1)}
    refused(api.score(value=bad, **subject), 422)
    refused(api.score(value=bad, name="other", config_id=made["id"], **subject), 422)
    refused(api.score(value=good, config_id=made["id"] + 1, **subject), 422)
    score = ok(api.score(value=good, **subject), 201)
    assert (score["label"], score["passed"], score["config_id"]) == (label, passed, made["id"])


def test_agreement_matches_scikit_learn(api):
    chance = random.Random(3)
    judge = {f"c{number:02}": int(chance.random() < 0.6) for number in range(30)}
    people = {case_id: value ^ (chance.random() < 0.25) for case_id, value in list(judge.items())[:24]}
    api.record("r", scores("ok", **judge))
    for case_id, value in people.items():
        ok(api.score(run_id="r", case_id=case_id, value=value), 201)
    [found] = ok(api.get(run_path("r", "agreement")))["items"]
    assert found["kappa"] == pytest.approx(cohen_kappa_score([*people.values()], [judge[i] for i in people]))
    assert [pair["case_id"] for pair in found["disagreements"]] == [
        i for i in people if people[i] != judge[i]
    ]
    assert (found["trials"], found["only_human_pass"]) == (24, sum(people[i] > judge[i] for i in people))


def test_reviewing_a_baseline_does_not_fail_every_later_gate(api):
    api.create(cases("a"))
    api.record("a", scores(a=1))
    ok(api.post(run_path("a", "baseline")))
    ok(api.score(run_id="a", case_id="a", name="Tone"), 201)
    api.record("b", scores(a=1))
    assert api.compare()["problems"] == []


def test_verdicts_that_may_mislead_raise_a_warning(api):
    ok(api.post(f"{EVALS}/score-configs", json={"name": "stars", "min_value": 1, "max_value": 5}), 201)
    labelled = [{"case_id": label, "name": "grade", "label": label} for label in ("correct", "wrong")]
    first, second = api.record("r", [*scores("stars", a=1), *labelled])["warnings"]
    assert "Set its threshold" in first and "no verdict on 1 of 2" in second


@pytest.mark.both_databases
def test_the_list_counts_and_orders_what_every_kind_of_write_leaves(api):
    def listed(**query):
        page = ok(api.get(f"{EVALS}/scores", params=query))
        return page["count"], [score["id"] for score in page["results"]]

    api.record("gone", scores(a=1, b=0))
    api.record("r", scores(a=1, b=0) + scores("tone", a=1))
    api.record("r", scores(a=0, c=1))
    for _ in range(2):
        api.logs(
            otlp.score(1, 1.0),
            otlp.score(2, 0.0, name="tone"),
            otlp.score(3, 1.0, values=otlp.in_run("o", "a")),
        )
        ok(api.score(name="tone", run_id="r", case_id="a"), 201)
    ok(api.delete(f"{EVALS}/scores/{ok(api.score(name='tone', run_id='r', case_id='b'), 201)['id']}"), 204)
    ok(api.delete(f"{EVALS}/runs/gone"), 204)

    everything = ok(api.get(f"{EVALS}/scores"))["results"]
    ids = [score["id"] for score in everything]
    assert listed() == (8, sorted(ids, reverse=True)) and listed(limit=3, page=2) == (8, ids[3:6])
    for query in (
        {"name": "tone"},
        {"source": "human"},
        {"name": "correct", "source": "harness"},
        {"case_id": "a"},
    ):
        fitting = [score["id"] for score in everything if query.items() <= score.items()]
        assert listed(**query) == (len(fitting), fitting) and fitting
