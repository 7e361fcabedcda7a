"""The server runs an endpoint until the verdict is clear."""

import json
from collections import Counter

import pytest

from tests.support.api import EVALS, SETS, cases, ok, refused, scores

IDS = [f"c{n:02}" for n in range(30)]
SETTLE = f"{EVALS}/compare/settle"


@pytest.fixture(autouse=True)
def baseline(api):
    api.create(cases(*IDS, reference="Yes"))
    api.record("a", scores("exact", **{case_id: [1] * 5 for case_id in IDS}), version="main")


def agent(register, broken=None):
    return register("http", lambda seen: {"output": "No" if seen.body["case_id"] == broken else "Yes"})


@pytest.mark.both_databases
def test_a_broken_case_is_rerun_until_it_is_confirmed(api, register):
    stub = agent(register, broken="c07")
    job = api.ended(api.start(checks=["exact"], until_clear={"baseline": "latest:main"}))
    assert (job["status"], job["done"], job["total"], job["until_clear"]["baseline"]) == (
        "completed",
        32,
        32,
        "a",
    )
    assert Counter(seen.body["case_id"] for seen in stub.seen).most_common(2)[0] == ("c07", 3)
    run, comparison = api.run("r"), api.compare("a", "r")
    assert (run["status"], run["trials"], run["reruns"], run["warnings"]) == ("completed", 30, 2, [])
    assert (comparison["verdict"], comparison["confirmed"]["regression"]) == ("worse", 1)


def test_settling_runs_the_candidates_endpoint_anew(api, register, cli):
    agent(register)
    api.ended(api.start(checks=["exact"], version="next"))
    settling = api.compare("a", "r", margin=0.1)["settling"]
    assert (settling["endpoint"], settling["command"]) == ("bot", "evalshelf evals settle a r")
    report = json.loads(cli("evals settle a r --json").stdout)
    run = report["run"]
    assert (report["until_clear"], run["version"], run["trials"]) == ("within_margin", "next", 60)
    assert api.compare("a", run["run_id"], margin=0.1)["within_margin"] and api.run("r")["trials"] == 30
    refused(api.post(SETTLE, json={"baseline": "r", "candidate": "a"}), 422)


def test_a_baseline_with_other_evaluators_than_built_in_checks_is_not_settled_by_a_job(api, register):
    agent(register)
    api.ended(api.start(checks=["exact"]))
    api.record("a", scores("kind", c00=1), version="main")
    assert api.compare("a", "r", margin=0.1)["settling"]["endpoint"] is None
    assert (
        "would lack kind" in refused(api.post(SETTLE, json={"baseline": "a", "candidate": "r"}), 422)["error"]
    )


def test_the_command_that_starts_a_job_says_why_it_is_undecided(api, register, cli):
    agent(register)
    api.record("small", scores("exact", **dict.fromkeys(IDS, 1)), version="old")
    done = cli(
        "evals start core --endpoint bot --check exact --compare-to small --until-clear --max-rounds 1",
        code=1,
    )
    assert "1 trial a case, fewer than 5" in done.stderr
    assert "evals start core --endpoint bot --check exact --version old --trials 10" in done.stdout


@pytest.mark.parametrize(
    ("wanted", "status"),
    [
        ({"baseline": "nope"}, 404),
        ({"baseline": "r"}, 422),
        ({"baseline": "a", "threshold": ["nope=1"]}, 422),
    ],
)
def test_a_request_that_cannot_work_starts_nothing(api, register, wanted, status):
    agent(register)
    refused(
        api.post(f"{SETS}/core/runs", json={"endpoint": "bot", "run_name": "r", "until_clear": wanted}),
        status,
    )
    assert ok(api.get(f"{EVALS}/runs"))["count"] == 1
