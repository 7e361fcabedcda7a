import json
import threading

import pytest

from evalshelf.rules.scoring.starters import STARTERS
from tests.support.api import cases, ok
from tests.support.judging import NO_CREDIT, answered, by_words, figures, save
from tests.support.stub import completion
from tests.support.waiting import until

IDS = [f"c{n}" for n in range(24)]
AGENT = """
import pathlib, time

def good(_): return "good"
def poor(_): return "poor"

def musing(_): return '<think>Paris? No.</think> {"city": "Lyon"}'
def shaky(question): return 1 / 0 if question.endswith("x") else "good"

def held(question):
    while question.endswith("c23") and not pathlib.Path(__file__).with_name("go").exists():
        time.sleep(0.02)
    return "good"
"""
RUN = "evals run core --version v --judge ok --target judged_agent:"


@pytest.fixture
def judge(api, register, tmp_path):
    (tmp_path / "judged_agent.py").write_text(AGENT)
    api.create(cases(*IDS))
    stub = register("openai", lambda seen: stub.fault or by_words(seen))
    stub.fault = None
    save(api)
    return stub


def test_one_command_runs_judges_and_gates(cli, api, judge):
    assert "100% (48 of 48)" in cli(f"{RUN}good --run-id a --trials 2").stdout
    assert cli(f"{RUN}poor --compare-to a", code=1).stdout.startswith("Worse")
    done = json.loads(cli(f"{RUN}good --compare-to a --until-clear --margin 0.2 --json").stdout)
    assert (done["until_clear"], done["run"]["passes"]) == ("within_margin", done["run"]["trials"])

    save(api, "reworded")
    said = cli(f"{RUN}good --run-id b --compare-to a", code=1).stdout
    assert not said.startswith("Worse") and "left out of the verdict" in said
    cli(next(line for line in said.splitlines() if "evals judge" in line).replace("evalshelf ", ""))
    assert cli("evals compare a b --gate").stdout.startswith("Same")
    calls = len(judge.seen)
    for missing in ("typo", "ok@9"):
        assert "No rubric" in cli(f"{RUN}good --judge {missing}", code=2).stderr
    assert len(judge.seen) == calls


def test_trials_are_judged_while_the_agent_still_runs(cli, api, judge, tmp_path):
    def let_go():
        until(lambda: len(judge.seen) == 23)
        (tmp_path / "go").touch()

    threading.Thread(target=let_go, daemon=True).start()
    cli(f"{RUN}held --run-id r")
    assert (figures(api), len(judge.seen)) == ([1, 24, 0, 0], 24)


@pytest.mark.parametrize(
    ("fault", "says"), [(NO_CREDIT, "Insufficient credits"), (completion("Hm"), "no verdicts")]
)
def test_a_judges_fault_is_no_verdict_and_the_run_goes_on_later(cli, api, judge, fault, says):
    judge.fault = fault
    failed = cli(f"{RUN}good --run-id r", code=3)
    assert says in failed.stderr and "--run-id 'r'" in failed.stderr and not failed.stdout
    judge.fault = None
    assert "100% (24 of 24)" in cli(f"{RUN}poor --run-id r").stdout


def test_a_small_run_with_a_crash_whose_judge_gives_no_verdict_fails(cli, api, judge):
    api.create(cases(*"abx"), name="small")
    judge.fault = completion("Hm")
    assert "no verdicts" in cli(f"{RUN}shaky --run-id r".replace("core", "small"), code=3).stderr
    assert api.run("r")["pass_rate"] is None


def test_checks_see_a_functions_answer_without_its_reasoning(cli, api, judge):
    cli("evals run core --version v --check json --target judged_agent:musing --run-id r")
    assert (api.run("r")["pass_rate"], api.trials("r")[0]["reasoning"]) == (1, "Paris? No.")


def test_a_job_is_started_with_a_judge_and_resumed_with_its_gate(cli, api, judge, register):
    register("http", lambda _: {"output": "good"})
    cli("evals start core --endpoint bot --judge ok --run-id a --trials 2")
    judge.fault = NO_CREDIT
    said = cli("evals start core --endpoint bot --judge ok --compare-to a --until-clear --margin 0.2", code=3)
    judge.fault = None
    resumed = cli(said.stderr.rpartition("evalshelf ")[2]).stdout
    assert "No worse by more than 20 points" in resumed and "The gate passed" in resumed


def test_a_rubric_is_saved_tested_and_listed_by_version(cli, api, register):
    answered(api, a="good", b="poor")
    register("openai", by_words)
    for case_id in "ab":
        ok(api.score(run_id="r", case_id=case_id, value=1, comment="Fine by me"), 201)
    assert cli("evals models openai").stdout.split() == ["MODEL", "large", "tiny"]
    assert len(cli("evals rubrics starters").stdout.splitlines()) == 5
    assert "version 1" in cli("evals rubrics save ok --starter tone --endpoint openai --model tiny").stdout
    said = cli("evals rubrics test ok --criteria good").stdout
    assert "Version 2 agrees with people on 50%" in said
    assert "Fine by me" in said and "poor is not listed" in said
    assert json.loads(cli("evals rubrics test ok --json").stdout)["result"]["judge_version"] == 1
    listed = cli("evals rubrics versions ok --diff").stdout
    assert "1 (saved)" in listed and "50% of 2" in listed and "\n+good\n" in listed
    assert "version 3" in cli("evals rubrics save OK --model large").stdout
    [saved] = json.loads(cli("evals rubrics list --json").stdout)["items"]
    assert (saved["criteria"], saved["llm_name"]) == (STARTERS["Tone"], "large")
    assert "A new rubric needs" in cli("evals rubrics save other --model large", code=2).stderr
    assert cli("evals jobs --kind rubric_test").stdout.count("rubric_test") == 2
