import json
import os
import signal
import subprocess

import pytest

from tests.support.api import cases, run_path, scores
from tests.support.command import COMMAND
from tests.support.waiting import until

IDS = [f"c{n:02}" for n in range(30)]
RUN = "evals run core --version next --run-id r --check exact --until-clear --target"
BOT = """
import asyncio, os, time
from pathlib import Path
loops = set()
async def same(text):
    loops.add(asyncio.get_running_loop())
    return "Yes" if len(loops) == 1 else "On another loop"
def broken(text):
    with open("calls", "a") as calls: calls.write(text[-3:] + " ")
    if os.environ.get("HANG") and Path("calls").read_text().count("c07") == 3: time.sleep(600)
    return "No" if text.endswith("c07") else "Yes"
def crashing(text):
    return 1 / 0 if text.endswith("c07") else "Yes"
"""


@pytest.fixture(autouse=True)
def baseline(api, tmp_path):
    api.create(cases(*IDS, reference="Yes"))
    api.record("a", scores("exact", **{case_id: [1] * 5 for case_id in IDS}), version="main")
    (tmp_path / "bot.py").write_text(BOT)


@pytest.mark.parametrize(
    ("flags", "outcome", "trials", "reruns"),
    [
        ("bot:same", "within_margin", 60, 0),
        ("bot:same --margin 0.2", "within_margin", 30, 0),
        ("bot:same --max-rounds 1", "undecided", 30, 0),
        ("bot:broken", "worse", 30, 2),
        ("bot:crashing", "problem", 30, 0),
        ("bot:crashing --allow-problems", "worse", 30, 2),
    ],
)
def test_it_stops_when_it_is_clear_and_compare_says_the_same(cli, tenant, flags, outcome, trials, reruns):
    done = cli(f"{RUN} {flags} --compare-to previous --json", code=0 if outcome == "within_margin" else 1)
    report = json.loads(done.stdout)
    assert (report["until_clear"], report["run"]["trials"], report["run"]["reruns"]) == (
        outcome,
        trials,
        reruns,
    )
    assert report["comparison"]["within_margin"] == (outcome == "within_margin")
    assert report["comparison"]["summary"] in tenant.session("viewer").get(report["url"]).text
    assert "fewer than 5" not in done.stderr


def test_a_small_baseline_is_named_at_the_start_and_at_the_end(cli, api):
    api.record("small", scores("exact", **dict.fromkeys(IDS, 1)), version="old")
    done = cli(f"{RUN} bot:same --compare-to latest:old --max-rounds 1", code=1)
    assert done.stderr.startswith("The baseline has 1 trial a case, fewer than 5")
    assert "the baseline has too few trials" in done.stdout
    assert "evalshelf evals run core --target bot:same --check exact --version old --trials 10" in done.stdout


@pytest.mark.parametrize(
    ("flags", "code"), [("", 2), ("--compare-to nope", 3), ("--compare-to a --margin 10", 2)]
)
def test_mistakes_are_named_before_the_agent_is_called(cli, api, flags, code):
    cli(f"{RUN} bot:same {flags}", code=code)
    assert api.get(run_path("r")).status_code == 404


def test_it_resumes_among_its_reruns(cli, api, tmp_path):
    line, calls = f"{RUN} bot:broken --compare-to latest:main", tmp_path / "calls"
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "stderr": subprocess.PIPE}
    env = os.environ | cli.env | {"HANG": "1"}
    with subprocess.Popen([COMMAND, *line.split()], env=env, cwd=tmp_path, **options) as process:
        until(lambda: calls.exists() and calls.read_text().count("c07") == 3)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert (api.run("r")["status"], api.run("r")["reruns"]) == ("in_progress", 1)
    for _ in range(2):
        assert cli(line, code=1).stdout.startswith(
            "Worse: 1 case is confirmed to have regressed on exact: c07"
        )
        assert len(calls.read_text().split()) == 30 + 3

    cli("evals run core --version next --run-id r --check exact --target bot:broken --trials 2")
    assert [api.run("r")[key] for key in ("trials", "reruns", "warnings")] == [60, 2, []]
