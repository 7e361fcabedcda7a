"""Published benchmark runs, against figures that were computed independently."""

import json

import pytest

from tests.support.api import ok
from tests.support.data import PUBLIC, needs_public_data

pytestmark = needs_public_data
RUNS = PUBLIC / "runs"


@pytest.mark.parametrize("group", ["tau-airline", "tau2-airline", "rag-judge", "swebench-verified"])
def test_the_api_reproduces_every_figure(api, group):
    expected = json.loads((RUNS / "expected.json").read_text())[group]
    expected |= json.loads((RUNS / "expected-with-repeats.json").read_text()).get(group, {})
    if (file := RUNS / group / "cases.jsonl").exists():
        api.create()
        ok(api.upload(file.read_bytes(), file.name))
    for run_id, evaluators in expected["runs"].items():
        content = (RUNS / group / f"{run_id}.jsonl").read_bytes()
        found = {
            evaluator["name"]: evaluator for evaluator in api.record(f"run {run_id}", content)["evaluators"]
        }
        for name, figures in evaluators.items():
            for key, value in figures.items():
                assert found[name][key] == pytest.approx(value), (run_id, name, key)
    if group == "tau-airline":
        rows = [json.loads(line) for line in content.splitlines()]
        for trial in range(4):
            api.record(f"run trial {trial}", [row for row in rows if row["trial"] == trial])
    for pair in expected["pairs"]:
        comparison = api.compare(*(f"run {pair.pop(side)}" for side in ("baseline", "candidate")))
        found = {evaluator["name"]: evaluator for evaluator in comparison["evaluators"]}[
            pair.pop("evaluator")
        ]
        for key, value in pair.items():
            assert found[key] == pytest.approx(value), (comparison["baseline"], comparison["candidate"], key)


def test_tau_benchs_published_pass_k_comes_from_the_csv_too(api):
    run = ok(api.send_results("csv", (RUNS / "tau-airline/gpt-4o.csv").read_bytes(), "text/csv"), 201)
    assert [round(value, 3) for value in run["evaluators"][0]["pass_hat_k"].values()] == [
        0.42,
        0.273,
        0.22,
        0.2,
    ]
