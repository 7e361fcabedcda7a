import json

import pytest

from tests.support.api import cases
from tests.support.stub import Stub, completion


def test_a_set_is_run_judged_reviewed_and_classified(cli, api, register):
    api.create(cases("a", tags=["done"]) + cases("b"))
    register("http", lambda _: {"output": {"done": True}})
    register("openai", lambda _: completion('{"score": 1, "reasoning": "Fine"}'))
    assert cli("evals endpoints").stdout.split() == ["NAME", "KIND", "bot", "http", "openai", "openai"]
    assert "100% (2 of 2)" in cli("evals start core --endpoint bot --check json --run-id r").stdout
    cli("evals start core --endpoint bot --no-wait --fail-if 'cases < 1'", code=2)

    cli("evals rubrics save Tone --criteria-file -", input="Be kind")
    [rubric] = json.loads(cli("evals rubrics list --json").stdout)["items"]
    assert "Fine" in cli("evals judge r --name Tone --try").stdout
    cli("evals judge r --name Tone --fail-if 'Tone.mean > 0.5'", code=1)
    cli(f"evals rubrics delete {rubric['id']}")
    job = cli("evals jobs --kind judge").stdout.splitlines()[1].split()
    assert job[1:8] == ["judge", "r", "completed", "2", "of", "2", "26"]
    assert "already completed" in cli("evals cancel", job[0], code=3).stderr

    made = cli(
        "evals score-configs create Tone --type categorical --category rude=0 --category kind=1 --json"
    )
    cli(f"evals score-configs change {json.loads(made.stdout)['id']} --pass-threshold 1")
    assert "rude=0, kind=1" in cli("evals score-configs list").stdout
    cli("evals scores add Tone 0 --run-id r --case-id a --comment Curt")
    assert "a #0: the person says fail" in cli("evals scores agreement r").stdout
    score = cli("evals scores list --source human").stdout.splitlines()[1].split()
    assert score[1:4] == ["Tone", "0", "rude"]
    cli("evals scores delete", score[0])

    made = cli(
        "evals definitions create closing --agent support-triage --field done --tag done"
    ).stdout.strip()
    assert "closing" in cli("evals definitions list").stdout
    result = cli(f"evals definitions run {made} r").stdout
    assert result == cli("evals definitions history --snapshot r").stdout and "0.667" in result
    cli(f"evals definitions change {made} --tag typo --primary-metric recall")
    assert "No case has the tag 'typo'" in cli(f"evals definitions run {made} r").stderr
    cli("evals definitions delete", made)
    assert "closing" not in cli("evals definitions list").stdout


def test_a_failed_job_fails_the_command(cli, api, register):
    api.create(cases("a"))
    register("http", lambda _: (401, b"", {}))
    assert "without a key" in cli("evals start core --endpoint bot", code=3).stderr


@pytest.mark.both_databases
def test_an_operator_manages_endpoints(tenant):
    def manage(*arguments):
        return tenant.server.manage("endpoint", *arguments, "--tenant", tenant.name)

    with Stub(lambda _: {"data": [{"id": "tiny"}]}) as stub:
        add = "add", "local", "--kind", "openai", "--url"
        assert (
            manage(*add, "file:///x").returncode
            == manage(*add, stub.url, "--key-env", "sk-1").returncode
            == 2
        )
        manage(*add, stub.url, "--key-env", "STUB_KEY")
        assert "1 model: tiny" in manage("test", "local").stderr
    assert "connection" in manage("test", "local").stderr
    manage("remove", "local")
    assert "local" not in manage("list").stdout
