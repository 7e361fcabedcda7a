import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.support.api import cases, scores
from tests.support.data import ROOT
from tests.support.planted import as_rows, trial
from tests.support.stub import Stub

IDS = [f"c{n:02}" for n in range(60)]
FINE = {case: [trial(1, ["lookup_order", "refund"], output=f"Done {case}")] for case in IDS}
HOSTILE = (
    "@octocat #12 GH-3 <img src=x> [a](http://a.example) www.b.example ![i](x) `c` a|b\n</details>\n# h &lt;"
)


def markdown(cli, tmp_path, flags="--gate", code=1, **options):
    cli(f"evals compare a b {flags} --markdown r.md", code=code, **options)
    return (tmp_path / "r.md").read_text()


def test_the_markdown_leads_with_the_verdict_and_the_causes_and_says_nothing_twice(api, cli, tmp_path):
    api.create(cases(*IDS))
    api.record("a", as_rows(FINE))
    skipping = {case: [trial(0, ["refund"], output=f"Oops {case}")] for case in IDS[:25]}
    api.record(
        "b", as_rows(FINE | skipping | {case: [trial(0, crash="KeyError: 'x'")] for case in IDS[25:29]})
    )
    text = markdown(cli, tmp_path)
    assert text.startswith("### ❌ Worse: 29 cases regressed and 0 improved on x")
    parts = [
        *("#### 25 cases no longer call lookup_order", "| Input | Question c00 |", "| Baseline | Done c00 |"),
        *("| Candidate | Oops c00 |", "#### 4 cases crash with", "| Evaluator |", "<summary>20 of 27 other"),
    ]
    assert [text.index(part) for part in parts] == sorted(map(text.index, parts))
    shown = re.findall(r"^\| (c\d\d) \|", text, re.M)
    assert (
        len(shown) == len(set(shown)) == 22
        and text.count("29 cases regressed") == 1
        and "such as" not in text
    )
    assert "25 cases no longer call lookup_order" in cli("evals compare a b").stdout
    assert "Saved 4 cases" in cli("evals save-regressions a b --cause", "KeyError: 'x'").stdout


def test_users_text_stays_text_and_the_report_fits_a_comment(api, cli, tmp_path):
    ids = [f"{n} {HOSTILE[:60]}" for n in range(40)]
    api.create([{"id": case, "input": HOSTILE + "<*>" * 900} for case in ids])
    for run_id, score in (("a", 1), ("b", 0)):
        said = [
            {"output": f"{'_' * 3000}{run_id}{HOSTILE}{n}" * 2, "explanation": HOSTILE * 9} for n in range(40)
        ]
        rows = [
            row | said[n]
            for name in (HOSTILE[:50], "ok")
            for n, row in enumerate(scores(name, **dict.fromkeys(ids, score)))
        ]
        api.record(run_id, rows, version="- @team <b>")
    text = markdown(cli, tmp_path)
    page = MarkdownIt("commonmark").enable("table").render(text)
    tags = {"h3", "h4", "p", "table", "thead", "tbody", "tr", "th", "td", "br", "details", "summary", "a"}
    assert 20_000 < len(text) < 60_000 and set(re.findall(r"<(\w+)", page)) <= tags
    assert page.count("<a ") == page.count("</details>") == 1 and "_b@\u200boctocat" in page
    assert not re.search(r"@\w|#\d|GH-\d|://|www\.", page.rpartition("<a ")[0])


def test_a_report_too_long_even_without_examples_is_cut_and_says_so(api, cli, tmp_path):
    names = [f"toxicity {n} {'*' * 200}" for n in range(120)]
    for run_id in "ab":
        api.record(run_id, [row for name in names for row in scores(name, c=7)])
    text = markdown(cli, tmp_path, "", code=0)
    assert len(text) < 60_000 and "too long for a comment. [Open in Evalshelf]" in text


def test_the_job_summary_is_added_to_and_any_other_file_replaced(api, cli, tmp_path):
    for run_id in "ab":
        api.record(run_id, as_rows(FINE))
    for summary, kept in (("r.md", True), ("other.md", False)):
        (tmp_path / "r.md").write_text("Built.")
        env = cli.env | {"GITHUB_STEP_SUMMARY": str(tmp_path / summary)}
        assert markdown(cli, tmp_path, code=0, env=env).startswith("Built.\n\n### " if kept else "### ")


def test_junit_has_every_case_with_its_time(api, cli, tmp_path):
    def outcomes(line, code=0):
        cli(f"evals {line} --junit r.xml", code=code)
        found = ElementTree.parse(tmp_path / "r.xml").iterfind(".//testcase[@classname='core.case']")
        return {test.get("name"): (test.get("time"), *(part.tag for part in test)) for test in found}

    ids = [f"c{n}" for n in range(250)]
    api.create(cases(*ids))
    api.record("a", [row | {"latency_ms": 750} for row in scores(**{case: [1, 1] for case in ids})])
    assert outcomes("compare a a --gate") == dict.fromkeys(ids, ("1.500",))
    api.record("b", scores(**dict.fromkeys(ids[:240], 0), c240=1))
    failed = outcomes("compare a b --gate", code=1)
    assert [failed[case] for case in ids] == [(None, "failure")] * 240 + [(None,)] + [(None, "skipped")] * 9
    assert outcomes("compare b b")["c0"] == (None, "skipped")


@pytest.mark.parametrize(
    ("condition", "lacking", "said"),
    [
        ("cost_usd > $0.5", None, None),
        ("cost_usd > 0.01", None, "It is 0.014."),
        ("mean_cost_usd > 0.003", None, "It is 0.0035."),
        ("p95_latency_ms > 400", None, None),
        ("mean_tokens > 1000", None, "It is 1100."),
        (
            "cost_usd > 5",
            "model",
            "It is partial: 0.0105 so far. The model is not reported for 1 trial or call.",
        ),
        ("mean_cost_usd > 5", "output_tokens", "It is partial"),
        ("mean_tokens > 5000", "output_tokens", "It is partial"),
        ("p95_latency_ms > 5000", "latency_ms", "It is partial"),
    ],
)
def test_the_gate_knows_cost_and_fails_on_a_partial_one(api, cli, condition, lacking, said):
    used = {"model": "gpt-4o", "input_tokens": 1000, "output_tokens": 100, "latency_ms": 400}
    rows = [row | used for row in scores(a=1, b=1, c=1, d=1)]
    rows[0].pop(lacking, None)
    api.record("r", rows)
    check = json.loads(cli("evals compare r r --json --fail-if", condition, code=bool(said)).stdout)[
        "checks"
    ][0]
    assert check["message"].startswith(said or "It is")


def test_the_gate_fails_on_an_unknown_cost(api, cli):
    api.record("r", scores(a=1))
    flags = [f"--fail-if={name}>5" for name in ("cost_usd", "mean_cost_usd", "p95_latency_ms", "mean_tokens")]
    assert cli("evals compare r r", *flags, code=1).stdout.count("It is unknown.") == 4


def test_several_runs_in_a_terminal(api, cli):
    api.record("a", as_rows(FINE))
    api.record("b", [row | {"cost_usd": 0.25} for row in as_rows(FINE)])
    api.record("c", as_rows(FINE | {case: [trial(0)] for case in IDS[:9]}))
    text = cli("evals matrix a b c --limit 2").stdout
    assert "c is worse." in text and "$0.25" in text and re.search(r"c01 +pass +pass +FAIL \(worse\)", text)
    assert "7 more are past --limit" in text and "/evals/matrix?runs=a&runs=b&runs=c" in text
    assert json.loads(cli("evals matrix a b --json --limit 500").stdout)["cases"]["count"] == 60
    assert "2 to 8" in cli("evals matrix a", code=2).stderr


@pytest.mark.skipif(not shutil.which("gh"), reason="GitHub's command line, gh, is not installed")
def test_the_documented_workflow_keeps_one_comment_up_to_date(tmp_path):
    workflow = re.search(r"```yaml \.github.*?\n(.*?)```", (ROOT / "docs/cli.md").read_text(), re.S)[1]
    script = yaml.safe_load(workflow)["jobs"]["evals"]["steps"][-1]["run"]
    comments = [{"id": 0, "user": {"type": "User"}, "body": "<!-- evalshelf --> quoted"}]

    def github(seen):
        if not seen.body:
            return comments
        if seen.path == "/issues/7/comments":
            comments.append({"id": len(comments), "user": {"type": "Bot"}})
        comments[-1 if "7" in seen.path else int(seen.path[-1])] |= seen.body
        return {}

    with Stub(github) as stub:
        env = {
            "ISSUES": f"{stub.url}/issues",
            "NUMBER": "7",
            "GH_TOKEN": "none",
            "GITHUB_STEP_SUMMARY": "s.md",
        }
        env |= {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
        }
        for report, said in (("### First", "First"), ("### Second", "Second"), ("", "did not finish")):
            (tmp_path / "report.md").write_text(report)
            subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True)
            assert len(comments) == 2 and said in comments[1]["body"]
