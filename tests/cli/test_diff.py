import json
import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import evalshelf
from tests.support.api import jsonl
from tests.support.command import in_process
from tests.support.data import RESULTS

# What differs between files and stored runs.
OF_THE_PLACE = {
    "_links",
    "url",
    "agent",
    "version",
    "set",
    "set_revision",
    "set_exists",
    "created_at",
    "username",
}
OF_THE_PLACE |= {"settling", "cannot_save", "next", "previous", "notes"}


def diff(*arguments, code, cwd=RESULTS):
    done = in_process("diff", *arguments, cwd=cwd)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def anywhere(value):
    if isinstance(value, dict):
        return {key: anywhere(item) for key, item in value.items() if key not in OF_THE_PLACE}
    return list(map(anywhere, value)) if isinstance(value, list) else value


def results(seed, broken):
    """With crashes, evaluator errors, reruns, tools, tags, costs, and a scale that is not 0 to 1."""
    chance = random.Random(seed * 2 + bool(broken))
    for n in range(30):
        for trial in range(1 + seed % 3 + (n == 7 and broken > 0)):
            fails = chance.random() < (0.9 if n < broken else 0.1)
            row = {
                "case_id": f"c{n}",
                "input": f"Question {n}",
                "tags": ["core"] * (n % 4 == 0),
                "trial": trial,
            }
            row |= {"rerun": trial > seed % 3, "latency_ms": chance.randrange(900), "model": "gpt-4o"}
            row |= {"input_tokens": chance.randrange(1, 900), "output_tokens": 20}
            if chance.random() < 0.03:
                yield row | {"agent_error": "TimeoutError"}
                continue
            row |= {
                "output": "No" if fails else "Yes",
                "tools_called": ["refund"] if fails and broken else ["find", "refund"],
            }
            yield row | {
                "name": "Correct" if broken else "correct",
                "score": int(not fails),
                "explanation": "Compared",
            }
            yield (
                row
                | {"name": "stars"}
                | ({"error": "429"} if chance.random() < 0.02 else {"score": chance.randint(1, 5)})
            )


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, ""),
        (1, "--threshold stars=4 --margin 0.2 --must-pass core=0.5"),
        (2, "--lower-is-better stars --max-regressions 3 --allow-problems --fail-if 'mean_cost_usd > 0.001'"),
    ],
)
def test_it_says_just_what_the_server_says(cli, tmp_path, seed, options):
    for name, broken in (("old", 0), ("new", 12)):
        (tmp_path / name).write_text(jsonl(results(seed, broken)))
        cli(f"evals upload {name} --agent a --version {name} --set core --run-id {name} --create-set")
    stored, local = (
        json.loads(cli(f"{command} {options} --json --junit {command[0]}.xml", code=1).stdout)
        for command in ("evals compare old new --gate", "diff old new")
    )
    for report in (stored, local):
        for run in (report["run"], report["comparison"]["candidate_run"]):
            run["warnings"] = [warning for warning in run["warnings"] if "first spelling" not in warning]
    assert local["comparison"]["causes"] and anywhere(local) == anywhere(stored)
    assert {note for note in stored["comparison"]["notes"] if "first spelling" not in note} <= set(
        local["comparison"]["notes"]
    )
    theirs, ours = (
        [test.attrib["name"] for test in ElementTree.parse(tmp_path / f"{x}.xml").iter("testcase")]
        for x in "ed"
    )
    assert theirs == ours


@pytest.mark.parametrize(
    ("old", "new", "regressed"),
    [
        ("promptfoo/v1.json", "promptfoo/v2.json", 3),
        ("inspect/v1.json", "inspect/v2.eval", 3),
        ("deepeval/v1.latest_test_run.json", "deepeval/v2.json", 3),
        ("pydantic-evals/v1.json", "pydantic-evals/v2.json", 3),
        ("ragas/v1.csv", "ragas/v2.csv", 2),
        ("lm-eval/v2.jsonl", "lm-eval/v1.jsonl", 3),
    ],
)
def test_each_tools_files_can_be_compared(old, new, regressed):
    assert json.loads(diff(old, new, "--json", code=1).stdout)["counts"]["regression"] == regressed


def test_a_file_passes_against_itself_and_its_report_links_nowhere():
    done = diff("deepeval/v1.json", "deepeval/v1.json", "--markdown", "-", code=0)
    assert done.stdout.startswith("### ✅") and "](" not in done.stdout


def test_the_variants_of_one_file_are_named_one_for_each_side():
    both = ["promptfoo/two-providers.json"] * 2
    assert "Choose one with --variant: support-v1, support-v2." in diff(*both, code=2).stderr
    assert (
        "3 cases regressed"
        in diff(*both, "--variant", "support-v1", "--variant", "support-v2", code=1).stdout
    )
    diff("promptfoo/v1.json", both[0], "--variant", "support-v1", code=0)


def test_files_pair_by_what_both_have(tmp_path):
    files = {
        "ids": "id,input,ok\na,Hi,1\nb,Bye,0\n",
        "inputs": "input,ok\nBye,0\nHi,1\n",
        "places": "ok\n1\n0\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for pair in (
        ("ids", "inputs"),
        ("inputs", "ids"),
        ("ids", "places"),
        ("places", "ids"),
        ("places", "places"),
    ):
        said = json.loads(diff(*pair, "--json", code=0, cwd=tmp_path).stdout)["comparison"]
        assert (said["paired"], said["verdict"]) == (2, "same"), pair
        assert any("by position" in note for note in said["notes"]) == ("places" in pair)


def test_a_bad_file_is_named_and_a_lacking_threshold_is_offered(tmp_path):
    (tmp_path / "good.csv").write_text("id,stars\na,4\nb,5\n")
    (tmp_path / "bad.csv").write_text("case_id,name,score\na,x,high\n")
    assert (
        "bad.csv: line 2, score: must be a number" in diff("good.csv", "bad.csv", code=2, cwd=tmp_path).stderr
    )
    assert "--threshold stars=4" in diff("good.csv", "good.csv", code=0, cwd=tmp_path).stdout


def test_python_has_it_too_and_it_loads_no_server():
    old, new = RESULTS / "inspect/v1.eval", RESULTS / "inspect/v2.eval"
    report = evalshelf.diff(old, new, allow_problems=True, fail_if=["includes.pass_rate < 0.9"])
    assert [check.name for check in report.checks if not check.passed] == ["fail if includes.pass_rate < 0.9"]
    script = f"import sys, evalshelf; evalshelf.diff({str(old)!r}, {str(new)!r}); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"sqlalchemy", "litestar", "httpx2", "openpyxl"}.isdisjoint(loaded)


def test_upload_makes_a_run_for_each_provider_after_a_dry_run_that_makes_none(cli, client):
    line = (
        f"evals upload {RESULTS}/promptfoo/two-providers.json --agent a --version v --set core --create-set"
    )
    shown = cli(f"{line} --dry-run").stdout
    assert (
        "with 1 agent error, as v/support-v2, and create the set core" in shown
        and "as the file says" in shown
    )
    assert client.list_eval_runs().count == 0
    assert len(json.loads(cli(f"{line} --run-id r --json").stdout)["results"]) == 2
    assert [(run.run_id, run.version) for run in client.iter_eval_runs()] == [
        (f"r-support-v{n}", f"v/support-v{n}") for n in (2, 1)
    ]
    assert "Nothing changed" in cli(f"{line} --run-id r").stderr


def test_upload_maps_columns(cli, client, tmp_path):
    (tmp_path / "r.csv").write_text("Ticket;Frage;Punkte;Notiz\nT1;Hallo;0,9;gut\n")
    line = (
        "evals upload r.csv --agent a --version v --set core --map case_id=Ticket --map score_quality=Punkte"
    )
    shown = cli(f"{line} --dry-run").stdout
    assert "at 0.5 or more" in shown and "Columns left out: Frage, Notiz." in shown
    cli(f"{line} --run-id r --created-at 2024-03-01")
    run = client.get_eval_run("r")
    assert (run.created_at.year, run.evaluators[0].name) == (2024, "quality")
