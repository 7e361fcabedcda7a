"""From a verdict to its causes, and from several runs to one."""

from playwright.sync_api import expect

from e2e.steps import button, confirm, fill, follow, listed_cases, navigating, open_dialog, stat, submit
from tests.support.api import cases
from tests.support.planted import as_rows, trial

IDS = [f"c{n:02}" for n in range(30)]
FINE = {case: [trial(1, ["lookup"], output=f"Done {case}")] for case in IDS} | {"c29": [trial(0)]}
BROKEN = FINE | {case: [trial(0, [], output=f"<b>Oops</b> {case}")] for case in IDS[:8]} | {"c08": [trial(0)]}


def test_a_cause_filters_the_cases_and_is_saved(page, api):
    api.create(cases(*IDS))
    api.record("a", as_rows(FINE))
    api.record("b", as_rows(BROKEN))
    page.goto("/evals/compare?baseline=a&candidate=b")
    expect(page.get_by_role("region", name="Causes")).to_contain_text("<b>Oops</b> c00")
    follow(page, "1 regression has no shared cause")
    expect(listed_cases(page)).to_have_text(["c08"])
    follow(page, "8 cases no longer call lookup")
    expect(listed_cases(page)).to_have_text(IDS[:8])
    dialog = open_dialog(page, "Save these 8…")
    fill(dialog, name="skips")
    submit(page, dialog, "Save eval set", "Saved 8 cases")
    assert api.ids("skips") == IDS[:8]


def test_ticked_runs_are_set_side_by_side(page, api):
    api.create(cases(*IDS))
    for run_id, run, cost in (("a", FINE, 0.02), ("b", FINE, 0.01), ("c", BROKEN, None)):
        api.record(run_id, [row | {"cost_usd": cost} for row in as_rows(run)])
    page.goto("/evals/runs")
    page.get_by_label("Tick c").check()
    expect(button(page, "Compare side by side")).to_be_disabled()
    for run_id in "ba":
        page.get_by_label(f"Tick {run_id}").check()
    submit(page, page, "Compare side by side")
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("c is worse")
    expect(page.locator("#plot circle")).to_have_count(3)
    expect(page.locator("#plot svg")).to_contain_text("unknown")
    rows = page.locator("#cases tbody tr")
    navigating(page, page.get_by_role("link", name="Every run fails").click)
    expect(rows).to_have_count(1)
    navigating(page, page.get_by_role("link", name="Runs differ").click)
    expect(rows).to_have_count(9)
    rows.first.get_by_role("button").last.click()
    expect(page.get_by_role("dialog").locator(".outputs > section")).to_contain_text(
        ["Done c00", "Done c00", "<b>Oops</b> c00"]
    )


def test_an_admin_sets_the_price_that_a_run_lacks(page, api):
    used = {"model": "acme/own", "input_tokens": 1000, "output_tokens": 500}
    api.record("a", [row | used for row in as_rows(FINE)])
    page.goto("/evals/runs/a")
    expect(stat(page, "Cost")).to_contain_text("unknown")
    follow(page, "Set a price")
    dialog = open_dialog(page, "Set a price…")
    fill(dialog, model="acme/own", input_usd="1", output_usd="2.0")
    submit(page, dialog, "Set price", "Set the price of acme/own")
    assert api.run("a")["cost_usd"] == 0.06
    confirm(page, page.locator("#prices"), "Remove", "Removed the price")
    assert api.run("a")["cost_usd"] is None
