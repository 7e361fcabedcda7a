from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.steps import (
    button,
    choose_file,
    confirm,
    fill,
    follow,
    link,
    listed_cases,
    navigating,
    open_dialog,
    pick,
    stat,
    submit,
)
from tests.support.api import SETS, cases, scores

STEADY = [f"s{n}" for n in range(14)]
BROKEN = [f"b{n}" for n in range(6)]


@pytest.fixture
def release(api):
    """Six cases break, one becomes flaky and one crashes."""
    tools = ["find", "refund"]
    api.create([*cases(*BROKEN, tags=["refunds"], expected_tools=tools), *cases("flaky", "crash", *STEADY)])
    before = dict.fromkeys([*BROKEN, "flaky", "crash", *STEADY], 1)
    said = {"case_id": "b0", "output": "I refunded the charge", "tools_called": tools, "latency_ms": 900}
    api.record("a", [*scores(**before), said])
    after = dict.fromkeys(STEADY, 1) | dict.fromkeys(BROKEN, 0) | {"flaky": [1, 0, 0]}
    said |= {"output": "I refunded the fee", "tools_called": ["refund"], "latency_ms": 2500}
    api.record("b", [*scores(**after), said, {"case_id": "crash", "agent_error": "timed out"}])


def test_the_verdict_comes_first_and_swapping_mirrors_it(page, release):
    follow(page, "Compare")
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text("Worse: 8 cases regressed and 0 improved on correct (p = 0.0078)")
    expect(verdict.get_by_role("list", name="Problems")).to_contain_text("crashed or timed out in 1 of 24")
    expect(page.get_by_role("region", name="Change by tag")).to_contain_text("6 → 0 of 6")
    expect(page.get_by_role("row", name="p95 latency")).to_contain_text("900 ms (partial)2.5 s (partial)")
    expect(page.get_by_role("row", name="b0").locator(".tool")).to_have_text(["find skipped", "refund"])
    follow(page, "Swap the runs")
    expect(verdict).to_contain_text("Better: 8 cases improved")
    expect(button(page, "Save 0 regressed cases as eval set")).to_have_accessible_description(
        "No case regressed."
    )
    pick(page, "Baseline", "a")
    expect(verdict).to_contain_text("Same:")


def test_filters_survive_reload_going_back_and_sharing(page, sign_in, release):
    page.goto("/evals/compare?baseline=a&candidate=b")
    follow(page, "Regressions 8")
    pick(page, "Evaluator", "correct")
    pick(page, "Tag", "refunds")
    page.reload()
    expect(listed_cases(page)).to_have_text(BROKEN)
    colleague = sign_in("viewer")
    colleague.goto(page.url)
    expect(listed_cases(colleague)).to_have_text(BROKEN)
    page.go_back()
    expect(listed_cases(page)).to_have_text([*BROKEN, "crash", "flaky"])
    expect(page.get_by_label("Tag", exact=True)).to_have_value("")


def test_flaky_and_unticked_cases_stay_out_of_the_saved_set(page, api, release):
    page.goto("/evals/compare?baseline=a&candidate=b")
    dialog = open_dialog(page, "Save 8 regressed cases as eval set")
    button(dialog, "Leave out 1 flaky case").click()
    dialog.get_by_label("Keep crash").uncheck()
    fill(dialog, name="core")
    button(dialog, "Save eval set").click()
    expect(dialog.get_by_role("alert")).to_contain_text("already exists")
    fill(dialog, name="broken")
    submit(page, dialog, "Save eval set", "Saved 6 cases as broken.")
    assert api.ids("broken") == BROKEN

    api.delete(f"{SETS}/core")
    page.goto("/evals/compare?baseline=a&candidate=b")
    expect(button(page, "Save 8 regressed cases as eval set")).to_be_disabled()
    expect(page.get_by_text("The set core has been deleted.")).to_be_visible()


def test_the_case_page_marks_differences_and_walks_by_keyboard(page, release):
    page.goto("/evals/compare?baseline=a&candidate=b")
    follow(page, "b0")
    expect(page.locator("del, ins")).to_have_text(["charge", "fee"])
    expect(page.get_by_role("region", name="Candidate").locator(".tool.skipped")).to_contain_text("find")
    for key, case_id in (("ArrowRight", "b1"), ("j", "b2"), ("ArrowLeft", "b1")):
        navigating(page, lambda key=key: page.keyboard.press(key))
        expect(page.get_by_role("heading", level=1)).to_have_text(case_id)


def test_a_run_is_read_exported_approved_and_deleted(page, api, release):
    page.goto("/evals/sets/core/case?id=flaky")
    expect(page.get_by_role("row", name="flaky")).to_contain_text("1 of 3")
    follow(page, "b")
    expect(page.locator("details.trial")).to_have_count(3)
    expect(stat(page, "Agent errors")).to_contain_text("1")
    with page.expect_download() as download:
        link(page, "Export CSV").click()
    assert len(Path(download.value.path()).read_text().splitlines()) == 1 + 24
    confirm(page, page, "Approve as baseline", "now the baseline of core")
    assert api.run("baseline")["run_id"] == "b"
    confirm(page, page, "Delete", "Deleted the run.")
    expect(page.locator("td.main > a")).to_have_text(["a"])


def test_a_new_threshold_recomputes_past_runs(page, api):
    api.record("a", scores("stars", c1=5, c2=3))
    follow(page, "Evaluators")
    expect(page.get_by_role("region", name="stars")).to_contain_text("latest mean 4")
    dialog = open_dialog(page, "Edit scale…")
    fill(dialog, pass_threshold="4", min_value="1", max_value="5")
    submit(page, dialog, "Save scale", "recomputed")
    expect(page.get_by_role("region", name="stars")).to_contain_text("latest 50%, 1 of 2")


def test_a_first_run_leads_on_to_the_second(page, api):
    api.create(cases("c1"))
    api.create(cases("c1"), name="other")
    api.record("of-other", scores(c1=1), set="other")
    api.record("first", scores(c1=1))
    page.goto("/evals/runs/first")
    navigating(page, link(page.get_by_role("main"), "Compare").click)
    dialog = open_dialog(page, "Upload results…")
    choose_file(dialog, "next.csv", "case_id,name,score\nc1,correct,fail\n")
    fill(dialog, agent="", version="next")
    submit(page, dialog, "Upload results", "Recorded 1 trial")
    navigating(page, link(page.get_by_role("main"), "Compare").click)
    expect(page.locator(".verdict")).to_contain_text("1 case regressed")
