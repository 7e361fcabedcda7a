"""From a file of cases to a set of the ones that regressed."""

import pytest
from playwright.sync_api import expect

from e2e.steps import button, choose_file, field, fill, follow, link, listed_cases, open_dialog, submit
from tests.support.api import SETS, cases, jsonl, ok, scores
from tests.support.data import OWN, PUBLIC, needs_public_data
from tests.support.otlp import agent, trace_id
from tests.support.server import Server

pytestmark = pytest.mark.both_databases


@pytest.mark.parametrize(
    ("folder", "runs", "counts"),
    [
        pytest.param(
            PUBLIC / "runs/tau2-airline",
            ("toolorchestra", "sonnet-4-5"),
            (6, 14, 30),
            marks=needs_public_data,
        ),
        (OWN / "refunds", ("old", "new"), (2, 1, 5)),
    ],
    ids=["tau2-airline", "refunds"],
)
def test_two_uploaded_runs_are_compared_and_their_regressions_saved(page, api, folder, runs, counts):
    dialog = open_dialog(page, "New eval set…")
    fill(dialog, name="core", agent="helper")
    field(dialog, "file").set_input_files(folder / "cases.jsonl")
    expect(dialog).to_contain_text(f"{sum(counts)} cases")
    submit(page, dialog, "Create eval set", f"Created core with {sum(counts)} cases.")

    for version in runs:
        dialog = open_dialog(page, "Upload results…")
        field(dialog, "file").set_input_files(folder / f"{version}.jsonl")
        fill(dialog, version=version)
        submit(page, dialog, "Upload results", f"of {sum(counts)} cases")
        follow(page, "core")

    follow(page, "Compare the two newest runs")
    for kind, count in zip(("Regressions", "Improvements", "Unchanged"), counts, strict=True):
        expect(link(page, f"{kind} {count}")).to_be_visible()
    regressed = listed_cases(page).all_inner_texts()[: counts[0]]

    dialog = open_dialog(page, f"Save {counts[0]} regressed cases as eval set")
    name = field(dialog, "name").input_value()
    submit(page, dialog, "Save eval set", f"Saved {counts[0]} cases as regressions-")
    expect(listed_cases(page)).to_have_text(sorted(regressed))
    assert all("saved-from-compare" in case["tags"] for case in api.pull(name)["cases"])
    follow(page, "Eval sets")
    expect(page.get_by_role("row", name=name)).to_contain_text("saved from Compare")
    expect(page.get_by_role("row", name="file upload")).to_contain_text(runs[1])


def test_a_file_with_two_broken_lines_names_both_and_creates_nothing(page, api):
    lines = jsonl(cases(*map(str, range(40)))).splitlines()
    lines[29], lines[35] = '{"id": "29", "input": ', "not JSON"
    dialog = open_dialog(page, "New eval set…")
    fill(dialog, name="core", agent="helper")
    choose_file(dialog, "cases.jsonl", "\n".join(lines))
    expect(dialog.get_by_role("alert").get_by_role("listitem")).to_contain_text(["line 30", "line 36"])
    expect(button(dialog, "Create eval set")).to_be_disabled()
    assert ok(api.get(SETS))["items"] == []

    choose_file(dialog, "cases.jsonl", jsonl(cases("a")))
    submit(page, dialog, "Create eval set", "Created core with 1 case.")


def test_a_viewer_reads_everything_and_changes_nothing(sign_in, api):
    api.create(cases("c1", "c2"))
    api.edit("c1", tags=["x"])
    api.record("a", scores(c1=1, c2=1))
    api.record("b", scores(c1=0, c2=1))
    api.spans(agent(1))
    page = sign_in("viewer")
    pair = "baseline=a&candidate=b"
    shows = {
        "/evals/sets": "core",
        "/evals/sets/core": "Question c1",
        "/evals/sets/core?tab=history": "Edited c1",
        "/evals/sets/core?tab=settings": "Delete this set",
        "/evals/sets/core/case?id=c1": "Results across runs",
        "/evals/runs": "1 of 2",
        "/evals/runs/b": "Trials",
        f"/evals/compare?{pair}": "Only editors and admins can do this",
        f"/evals/compare/case?{pair}&case_id=c1": "Regression 1 of 1",
        "/evals/evaluators": "correct",
        "/traces": "Hello",
        f"/traces/{trace_id(1)}": "Timeline",
        "/settings": page.email,
    }
    for path, text in shows.items():
        page.goto(path)
        expect(page.get_by_role("main")).to_contain_text(text)
        writing = page.locator("main :is([hx-get], [hx-post], [hx-delete], [data-open], [hx-post] button)")
        expect(writing.and_(page.locator("button:enabled:visible"))).to_have_count(0)

    page.goto("/evals/sets/core?tab=settings")
    button(page, "Delete eval set").evaluate("button => button.disabled = false")
    button(page, "Delete eval set").click()
    page.locator("#confirm [value=yes]").click()
    expect(page.locator("#toast")).to_contain_text("your role")
    assert api.ids() == ["c1", "c2"]


def test_the_first_start_link_leads_into_the_demo(new_page, tmp_path, new_database):
    with Server(tmp_path, "--demo", database=new_database()) as server:
        page = new_page(server.url)
        page.goto(server.setup_link)
        fill(page, email="first@example.com", password="a long password")
        submit(page, page, "Create account")
        expect(page.get_by_role("heading", level=1)).to_have_text("support-core")
        expect(page.get_by_role("img", name="Correctness: pass rate")).to_be_visible()
        follow(page, "Compare the two newest runs")
        expect(page.get_by_role("region", name="Verdict")).to_contain_text("Worse:")
        for mark in ("confirmed", "flaky", "agent error", "skipped"):
            expect(page.locator("#cases").get_by_text(mark, exact=True).first).to_be_visible()
        follow(page, "Eval sets")
        dialog = open_dialog(page, "New eval set…")
        expect(dialog).to_contain_text("This goes into the dataset demo")
        dialog.get_by_text("Empty").click()
        fill(dialog, name="mine", agent="helper")
        submit(page, dialog, "Create eval set", "in the dataset demo")
        page.goto("/evals/sets")
        expect(page.get_by_role("main")).to_contain_text("You made mine in the dataset demo")
        submit(page, page, "Sign out")
        expect(page.get_by_role("heading")).to_have_text("Sign in")
