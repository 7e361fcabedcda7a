import json
from xml.etree import ElementTree

import pytest

from tests.support.api import cases, jsonl, scores

IDS = [f"c{number}" for number in range(40)]
UPLOAD = "evals upload - --agent support-triage --version main --set core"


def failing(count):
    return scores(**{case_id: float(number >= count) for number, case_id in enumerate(IDS)})


@pytest.fixture(autouse=True)
def baseline(api):
    api.create(cases(*IDS))
    api.record("old", failing(0), version="main")


CRASH = [{"case_id": "c0", "agent_error": "timeout"}, *failing(0)[1:]]
MUTE = [{"case_id": "c0", "name": "correct", "label": "wrong"}, *failing(0)[1:]]
JUDGE_ERROR = [{"case_id": "c0", "name": "correct", "error": "429"}, *failing(0)[1:]]


@pytest.mark.parametrize(
    ("rows", "flags", "failed"),
    [
        (failing(8), "", []),
        (failing(8), "--compare-to latest:main", ["verdict"]),
        (failing(8), "--compare-to old --allow-problems --max-regressions 8", ["verdict"]),
        (failing(2), "--compare-to previous", []),
        (failing(2), "--compare-to old --max-regressions 1", ["at most 1 regression"]),
        (failing(0), "--max-regressions 1", ["at most 1 regression"]),
        (MUTE, "--compare-to old", ["missing_cases"]),
        (failing(4), "--fail-if 'correct.pass_rate < 0.9'", []),
        (failing(5), "--fail-if 'correct.pass_rate<90%'", ["fail if correct.pass_rate<90%"]),
        (failing(0), "--fail-if 'Corect.mean < 0'", ["fail if Corect.mean < 0"]),
        (failing(0), "--fail-if 'correct.pass^2 < 0'", ["fail if correct.pass^2 < 0"]),
        (CRASH, "--fail-if 'pass_rate < 0.5'", ["agent_errors"]),
        (CRASH, "--compare-to old --allow-problems", []),
        (JUDGE_ERROR, "--compare-to old", ["evaluator_errors"]),
        (failing(0)[1:], "--fail-if 'pass_rate < 0.5'", ["missing_cases"]),
        (failing(0), "--compare-to old --partial", ["unfinished"]),
        (failing(0), "--compare-to old --margin 0.2", []),
        (failing(2), "--compare-to old --margin 0.1", ["within 10 points"]),
        (failing(0), "--margin 0.2", ["within 20 points"]),
        (CRASH, "--compare-to old --margin 0.3", ["agent_errors"]),
        (CRASH, "--compare-to old --margin 0.3 --allow-problems", []),
        (failing(0), "--fail-if 'CORRECT.pass_rate < 0.9'", []),
        (failing(8), "--compare-to old --lower-is-better correct", []),
        (failing(8), "--fail-if 'correct.pass_rate < 1' --threshold correct=0", []),
        (
            failing(0) + scores("stars", c0=2),
            "--fail-if 'stars.failures > 0'",
            ["fail if stars.failures > 0"],
        ),
    ],
)
def test_what_fails_a_gate(cli, api, rows, flags, failed):
    report = json.loads(cli(f"{UPLOAD} {flags} --json", input=jsonl(rows), code=1 if failed else 0).stdout)
    assert [check["name"] for check in report["checks"] if not check["passed"]] == failed
    assert report["comparison"]["baseline"] == "old"
    assert api.run(report["run_id"])["cases"] >= 39


def test_a_missing_baseline_is_an_error_and_the_results_are_kept(cli, api):
    done = cli(f"{UPLOAD} --run-id new --compare-to baseline", input=jsonl(failing(0)), code=3)
    assert "Recorded the run new" in done.stderr and api.run("new")["cases"] == 40
    cli("evals approve old")
    cli("evals compare baseline new --gate")
    for _ in range(2):
        cli(f"{UPLOAD} --max-regressions 1", input=jsonl(failing(2)), code=1)
    cli(f"{UPLOAD} --max-regressions 2", input=jsonl(failing(2)))


@pytest.mark.parametrize(
    "flags",
    [
        "--fail-if nonsense",
        "--fail-if 'pass_rate < 90'",
        "--junit no/such/file",
        "--margin nan",
        "--must-pass tag=80",
        "--threshold 4",
    ],
)
def test_wrong_usage_is_known_before_anything_is_stored(cli, flags):
    cli(f"{UPLOAD} {flags}", input=jsonl(failing(0)), code=2)
    assert len(json.loads(cli("evals runs --json").stdout)["results"]) == 1


def test_a_key_that_only_writes_can_upload_but_not_gate(cli, tenant):
    given = {"input": jsonl(failing(0)), "env": tenant.env("evals:write")}
    assert cli(f"{UPLOAD} --run-id new", **given).stdout == "Recorded new.\n"
    cli(f"{UPLOAD} --max-regressions 0", code=3, **given)


def test_a_report_says_why(cli):
    explained = {"case_id": "c2", "name": "correct", "score": 0, "explanation": "No lookup"}
    rows = [CRASH[0], JUDGE_ERROR[0] | {"case_id": "c1"}, explained, *failing(0)[3:]]
    text = cli(UPLOAD, input=jsonl(rows)).stdout
    assert "1 agent error, such as on c0: timeout" in text and "No lookup" in text
    assert "1 evaluator error, such as on c1: correct: 429" in text


def test_reports(cli, api, tenant, tmp_path):
    odd = "<img>|[x](y)\x1b @all"
    api.record("fix/refunds #2", [*failing(8), *scores(**{odd: 0})])
    compare = "evals compare old 'fix/refunds #2' --markdown r.md --junit r.xml"
    text = cli(compare, "--gate", code=1).stdout
    assert text.startswith("Worse: 8 cases regressed and 0 improved on correct (p = 0.0078)")
    assert "80% (32 of 40)" in text
    assert "Worse" in tenant.session("viewer").get(text.split()[-1]).text

    markdown = (tmp_path / "r.md").read_text()
    assert markdown.startswith("### ❌ Worse") and "| c0 | correct: pass to fail |" in markdown
    assert r"| \<img\>\|\[x\](y)\\x1b @" in markdown and "@all" not in markdown
    assert len(ElementTree.parse(tmp_path / "r.xml").findall(".//failure")) == 10

    cli(compare)
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "9")


def test_a_gate_that_passes_on_an_open_verdict_says_so_and_has_no_tick(cli, api):
    api.record("new", failing(2))
    text = cli("evals compare old new --gate --markdown -").stdout
    assert text.startswith("### ⚠️ Could be up to 16 points worse") and "✅" not in text
    assert "The gate passed, but the agent could be up to 16 points worse." in text
    assert "\n    evalshelf evals run core --target MODULE:FUNCTION --version new " in text
    text = cli("evals compare old new --margin 0.3 --markdown -").stdout
    assert text.startswith("### ✅ No worse by more than 30 points") and "settle" not in text


def test_failing_cases_that_the_baseline_lacks_get_no_tick(cli, api):
    api.record("part", failing(0)[10:])
    api.record("new", failing(10))
    text = cli("evals compare part new --margin 0.2 --markdown -").stdout
    assert text.startswith("### ⚠️ Same") and "it leaves out 10 failing cases that the baseline lacks" in text


def test_a_confirmed_regression_fails_a_gate_whose_verdict_is_better(cli, api):
    def run(tone, correct):
        return scores("tone", **dict.fromkeys(IDS, tone)) + scores(c0=[correct] * 10, c1=[1 - correct] * 10)

    api.record("a", run(0, 1))
    api.record("b", run(1, 0))
    text = cli("evals compare a b --gate", code=1).stdout
    assert text.startswith("Better overall, but 1 case is confirmed to have regressed on correct: c0")
    cli("evals save-regressions a b --confirmed --name broke")
    assert api.ids("broke") == ["c0"]


def test_runs_are_listed_exported_mined_and_deleted(cli, api):
    api.record("new/1", failing(2))
    assert [line.split()[0] for line in cli("evals runs --set core").stdout.splitlines()] == [
        "RUN",
        "new/1",
        "old",
    ]
    assert cli("evals export new/1").stdout.splitlines()[1] == "c0,Question c0,,,,0.0,0,"
    cli("evals save-regressions old new/1 --name broke")
    assert api.ids("broke") == ["c0", "c1"]
    cli("evals delete new/1")
    cli("evals export new/1", code=3)
