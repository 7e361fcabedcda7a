"""The verdict's margin, settling it, confirmed cases, and scales that are set on the spot."""

import pytest
from playwright.sync_api import expect

from e2e.steps import button, fill, follow, listed_cases, open_dialog, pick, stat, submit
from tests.support.api import cases, scores

IDS = [f"c{n:02}" for n in range(30)]
COMPARE = "/evals/compare?baseline=a&candidate=b"


def verdict(page):
    return page.get_by_role("region", name="Verdict")


@pytest.fixture
def steady(api):
    api.create(cases(*IDS, reference="Yes"))
    rows = {case_id: [1] * 6 for case_id in IDS}
    api.record("a", scores("exact", **rows | {"c00": [0, 1] * 3}))
    return rows


def test_the_margin_can_be_changed_and_an_open_verdict_shows_its_command(page, api, steady):
    api.record("b", scores("exact", **dict.fromkeys(IDS, 1)))
    page.goto(COMPARE)
    expect(verdict(page)).to_contain_text("Could be up to 12 points worse")
    expect(verdict(page)).to_contain_text("About 1 more trial of each case would tell.")
    expect(verdict(page).locator("pre")).to_contain_text("--check exact --compare-to a --until-clear")
    pick(page, "Margin", "0.2")
    follow(page, "Improvements 1")
    expect(verdict(page)).to_contain_text("No worse by more than 20 points")
    expect(verdict(page)).to_have_class("verdict good")


def test_settle_it_runs_the_endpoint_until_the_verdict_is_clear(page, api, register, steady):
    register("http", lambda _: {"output": "Yes"})
    api.ended(api.start(run_name="b", checks=["exact"]))
    page.goto(COMPARE)
    submit(page, page, "Settle it")
    expect(page.get_by_role("link", name="See the verdict")).to_be_visible(timeout=30_000)
    follow(page, "See the verdict")
    expect(verdict(page)).to_contain_text("No worse by more than 10 points")


def test_a_run_can_go_on_until_it_is_clear_from_the_start(page, api, register, steady):
    register("http", lambda _: {"output": "Yes"})
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Run…")
    fill(dialog, run_name="b")
    dialog.get_by_label("Equals the reference").check()
    dialog.get_by_text("Go on until the verdict is clear").click()
    dialog.get_by_label("Against").select_option("previous")
    submit(page, dialog, "Start run")
    expect(page.get_by_role("link", name="See the verdict")).to_be_visible(timeout=30_000)
    assert api.run("b")["trials"] == 60


def test_confirmed_cases_come_first_open_on_a_failure_and_can_be_saved_alone(page, api, steady):
    api.record("b", scores("exact", **steady | {"c01": [1, 1, 1, 0, 1, 1], "c20": [0] * 6}))
    page.goto(COMPARE)
    expect(listed_cases(page).first).to_have_text("c20")
    follow(page, "c01")
    candidate = page.get_by_role("region", name="Candidate")
    expect(candidate).to_contain_text("trial 3 shown, of 6")
    expect(candidate.locator("summary > .badge")).to_have_text(["pass"] * 3 + ["fail"] + ["pass"] * 2)
    page.goto(COMPARE)
    follow(page, "Confirmed 1")
    expect(listed_cases(page)).to_have_text(["c20"])
    dialog = open_dialog(page, "Save 2 regressed cases as eval set")
    button(dialog, "Keep only the 1 confirmed").click()
    fill(dialog, name="broken")
    submit(page, dialog, "Save eval set", "Saved 1 case as broken.")
    assert api.ids("broken") == ["c20"]


def test_better_is_not_green_while_cases_are_missing(page, api):
    api.create(cases(*IDS))
    api.record("a", scores(**dict.fromkeys(IDS, 0)))
    api.record("b", scores(**dict.fromkeys(IDS[:25], 1)))
    page.goto(COMPARE)
    expect(verdict(page)).to_contain_text("Better: 25 cases improved")
    expect(page.locator(".verdict.good, [aria-label=Evaluators] .badge.good")).to_have_count(0)


def test_one_click_stores_a_threshold_or_a_direction(page, api):
    for run_id, toxicity in (("a", 0.1), ("b", 0.8)):
        api.record(run_id, scores("toxicity", **dict.fromkeys(IDS, toxicity)) + scores("stars", c00=5, c01=3))
    page.goto("/evals/runs/a")
    submit(page, page.get_by_role("form", name="Scale of stars"), "Set threshold", "Saved the scale")
    expect(page.get_by_role("row", name="stars")).to_contain_text("50% 1 of 2")
    page.goto(f"{COMPARE}&lower_is_better=toxicity&threshold=stars=3&threshold=toxicity=0.2")
    follow(page, "Regressions 30")
    pick(page, "Evaluator", "toxicity")
    expect(page.get_by_text("For this comparison,")).to_have_count(2)
    page.goto(COMPARE)
    expect(verdict(page)).to_contain_text("it is not known which way is better")
    submit(page, page, "Lower is better", "Saved the scale")
    expect(verdict(page)).to_contain_text("Worse: 30 cases regressed")
    page.goto("/evals/runs/b")
    expect(stat(page, "Pass rate")).to_contain_text("1 of 32")
