import json
import random

import pytest
from sklearn import metrics

from tests.support import otlp
from tests.support.api import EVALS, SETS, cases, ok, refused

CONFIG = {
    "type": "classification",
    "prediction": {"source": "timeline_last_agent_json", "field": "resolved"},
    "groundTruth": {"source": "tags_contains", "tag": "resolved"},
    "metrics": ["f1", "precision", "recall", "accuracy"],
    "primaryMetric": "f1",
}


@pytest.fixture
def definition(api):
    body = {"agent": "support-triage", "name": "resolution", "config": CONFIG}
    made = ok(api.post(f"{EVALS}/definitions", json=body), 201)
    assert made["config"] == CONFIG
    refused(api.post(f"{EVALS}/definitions", json=body), 409)
    return made["id"]


def classify(api, definition, snapshot="r"):
    return ok(api.post(f"{EVALS}/definitions/{definition}/run", json={"snapshot": snapshot}))


@pytest.mark.parametrize(("true", "said"), [(0.4, 0.5), (0.5, 0), (0, 0.5), (0, 0)])
def test_metrics_agree_with_scikit_learn(api, definition, true, said):
    chance = random.Random(5)
    truths, predictions = ([chance.random() < share for _ in range(60)] for share in (true, said))
    api.create([{"id": str(n), "input": "", "tags": ["resolved"] * truth} for n, truth in enumerate(truths)])
    api.record(
        "r",
        [{"case_id": str(n), "output": {"resolved": prediction}} for n, prediction in enumerate(predictions)],
    )
    result, both = classify(api, definition), (truths, predictions)
    assert result["metrics"] == pytest.approx(
        {
            name: getattr(metrics, f"{name}_score")(*both, zero_division=0)
            for name in ("f1", "precision", "recall")
        }
        | {"accuracy": metrics.accuracy_score(*both)}
    )
    cells = metrics.confusion_matrix(*both, labels=[False, True]).ravel()
    assert result["confusion_matrix"] == dict(zip(("tn", "fp", "fn", "tp"), cells, strict=True))
    assert api.run("r")["pass_rate"] == pytest.approx(result["metrics"]["accuracy"])


def test_where_a_prediction_is_read_from(api, definition):
    def chat(*texts):
        return [{"role": "assistant", "content": text} for text in texts] + [
            {"role": "user", "content": "{}"}
        ]

    outputs = {
        "text": '{"resolved": true}',
        "fenced": 'Done.\n```json\n{"resolved": "Yes"}\n```',
        "chat": chat('{"resolved": true}', '{"resolved": false}', "Bye"),
        "prose": "It is resolved",
        "other-field": '{"done": true}',
        "maybe": '{"resolved": "maybe"}',
    }
    api.create(cases(*outputs, "traced", "crashed", reference={"tags": ["resolved"]}))
    said = {
        "gen_ai.operation.name": "chat",
        "gen_ai.output.messages": otlp.messages("assistant", outputs["text"]),
    }
    api.spans(otlp.agent(1, answer="Bye"), otlp.span(1, 2, said, parent=1))
    rows = [{"case_id": case_id, "output": output} for case_id, output in outputs.items()]
    rows += [{"case_id": "traced", "trace_id": otlp.trace_id(1), "tools_called": []}]
    api.record("r", [*rows, {"case_id": "crashed", "agent_error": "timeout"}])

    result = classify(api, definition)
    assert (result["run_id"], result["session_count"], result["error_count"]) == ("r", 8, 4)

    def members(cell):
        found = ok(api.get(f"{EVALS}/definition-runs/{result['id']}/trials?cell={cell}"))
        return [trial["case_id"] for trial in found["results"]]

    assert (members("tp"), members("fn")) == (["fenced", "text", "traced"], ["chat"])
    assert members("error") == ["crashed", "maybe", "other-field", "prose"]
    assert [api.run("r")[key] for key in ("passes", "failures", "agent_errors")] == [3, 5, 1]


@pytest.mark.both_databases
def test_rows_in_the_camel_case_shape_are_classified_and_compared(api, definition):
    row = {
        "inputJson": {"userPrompt": "Refund?"},
        "groundTruthJson": {"tags": ["resolved"]},
        "metadataJson": {"n": 1},
    }
    refused(api.post(SETS, json={"name": "core", "agent": "a", "eval_id": definition + 1}), 422)
    api.create(eval_id=definition)
    ok(api.put(f"{SETS}/core", json={"agent": "support-triage"}))
    ok(api.upload(json.dumps({"rows": [row]}), "rows.json"))
    [case] = api.pull()["cases"]
    assert [case[key] for key in ("input", "reference", "metadata")] == list(row.values())
    assert api.pull()["eval_id"] == definition
    for run_id, said in (("a", True), ("b", False)):
        api.record(run_id, [{"case_id": case["id"], "output": {"resolved": said}}])
        classify(api, definition, run_id)
    assert api.compare()["counts"]["regression"] == 1

    def history(query):
        return [result["run_id"] for result in ok(api.get(f"{EVALS}/definition-runs?{query}"))["results"]]

    assert (history(f"eval_id={definition}"), history("snapshot=a"), history("agent=x")) == (
        ["b", "a"],
        ["a"],
        [],
    )


@pytest.mark.both_databases
def test_the_history_takes_an_alias(api, definition):
    api.create(cases("a"))
    api.record("r", [{"case_id": "a", "output": {"resolved": True}}], version="v1")
    classify(api, definition)
    assert ok(api.get(f"{EVALS}/definition-runs?snapshot=latest:v1"))["count"] == 1


@pytest.mark.both_databases
def test_a_definition_is_edited_and_deleted_and_its_earlier_results_stay_true(api):
    def classify(run_id):
        return api.post(f"{path}/run", json={"snapshot": run_id})

    new = {"agent": "support-triage", "name": "closing"}
    new["config"] = {"prediction": {"field": "done"}, "groundTruth": {"tag": "typo"}}
    made = ok(api.post(f"{EVALS}/definitions", json=new), 201)
    ok(api.post(f"{EVALS}/definitions", json=new | {"name": "taken"}), 201)
    path = f"{EVALS}/definitions/{made['id']}"
    api.create([{"id": "a", "input": "Hi", "tags": ["done"]}], eval_id=made["id"])
    for run_id in ("a", "b", "open"):
        api.record(run_id, [{"case_id": "a", "output": {"done": True}}], partial=run_id == "open")
    assert "completed" in refused(classify("open"), 409)["error"]
    first = ok(classify("a"))
    assert "No case has the tag 'typo'" in first["warnings"][0]

    refused(api.patch(path, json={"name": "taken"}), 409)
    assert (
        ok(api.patch(path, json={"config": new["config"] | {"groundTruth": {"tag": "done"}}}))["name"]
        == "closing"
    )
    assert [ok(classify("b"))[key] for key in ("warnings", "confusion_matrix")] == [
        [],
        {"tp": 1, "fp": 0, "tn": 0, "fn": 0},
    ]
    assert ok(api.get(f"{EVALS}/definition-runs/{first['id']}")) == first
    assert "classification v2 in the candidate" in api.compare()["notes"][0]

    ok(api.delete(path), 204)
    refused(api.delete(path), 404)
    assert (ok(api.get(f"{EVALS}/definition-runs"))["count"], api.run("b")["passes"]) == (0, 1)
    api.edit("a", input="Still editable")
    ok(api.post("/api/v1/eval-sets/core/restore", json={"revision": 1}))
