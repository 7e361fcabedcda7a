import json
from pathlib import Path

from playwright.sync_api import expect

from e2e.steps import (
    button,
    choose_file,
    field,
    fill,
    link,
    listed_cases,
    navigating,
    open_dialog,
    search,
    submit,
)
from tests.support.api import cases, ok
from tests.support.data import RESULTS
from tests.support.workbooks import workbook


def test_the_proposed_columns_can_be_changed_in_the_preview(page, api):
    dialog = open_dialog(page, "New eval set…")
    choose_file(
        dialog, "March Cases.csv", "Export\nQuestion;Answer;Gold\nCafé?;oui;bien sûr\n".encode("cp1252")
    )
    expect(dialog.get_by_label("Reference", exact=True)).to_have_value("Answer")
    expect(field(dialog, "name")).to_have_value("march-cases")
    dialog.get_by_label("Reference", exact=True).select_option("Gold")
    expect(dialog.get_by_role("row", name="Café?")).to_contain_text("bien sûr")
    fill(dialog, agent="helper")
    submit(page, dialog, "Create eval set", "with 1 case")
    [case] = api.pull("march-cases")["cases"]
    assert (case["input"], case["reference"], case["metadata"]) == ("Café?", "bien sûr", {"Answer": "oui"})


def test_a_file_without_a_known_input_column_is_mapped_by_hand(page, api):
    api.create(cases("a"))
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Upload cases…")
    choose_file(dialog, "more.csv", "id,ticket\na,Old\nb,New\n")
    expect(dialog.get_by_role("alert")).to_contain_text("The columns found are: id, ticket")
    expect(button(dialog, "Add cases")).to_be_disabled()
    dialog.get_by_label("Input", exact=True).select_option("ticket")
    expect(dialog).to_contain_text("1 case differs from the set's of the same id")
    dialog.get_by_label("Add under new ids").check()
    expect(dialog.locator(".htmx-request")).to_have_count(0)
    submit(page, dialog, "Add cases", "Added 2 cases")
    assert [case["input"] for case in api.pull()["cases"]] == ["Question a", "Old", "New"]


def test_the_sheet_the_header_and_the_encoding_can_be_chosen(page, api):
    dialog = open_dialog(page, "New eval set…")
    choose_file(dialog, "old.csv", "input\nPrzesyłka\n".encode("cp1250"))
    dialog.get_by_label("Encoding").select_option("windows-1250")
    expect(dialog.get_by_role("cell", name="Przesyłka")).to_be_visible()
    data = workbook(["input"], ["First"], edit=lambda book: book.create_sheet("Bare").append(["Why?", "So"]))
    choose_file(dialog, "two.xlsx", data)
    expect(dialog).to_contain_text("from the sheet “Sheet”")
    dialog.get_by_label("Sheet").select_option("Bare")
    expect(dialog.get_by_role("alert")).to_contain_text("choose the header row")
    fill(dialog, header_row="0", agent="helper")
    expect(dialog.get_by_role("row", name="Why?")).to_contain_text("So")
    submit(page, dialog, "Create eval set", "with 1 case")
    expect(page.locator(".page-head")).to_contain_text("file upload")
    assert api.pull("old")["cases"][0]["reference"] == "So"


def test_a_wide_table_is_mapped_and_its_scales_confirmed_in_the_preview(page, api):
    page.goto("/evals/runs")
    dialog = open_dialog(page, "Upload results…")
    choose_file(dialog, "r.csv", "Frage;stars;toxicity;words;seed\nHi;5;0,1;12;1\nBye;3;0,2;7;0\n")
    expect(dialog).to_contain_text("pair by position")
    dialog.get_by_label("Input", exact=True).select_option("Frage")
    expect(dialog.get_by_label("Create the set")).to_be_checked()
    dialog.get_by_label("words", exact=True).uncheck()
    expect(dialog.get_by_role("row", name="words").first).to_contain_text("Left out")
    dialog.get_by_label("Direction of toxicity").select_option("Lower is better")
    expect(dialog.get_by_role("row", name="toxicity").first).to_contain_text("100%")
    dialog.get_by_label("Threshold of stars").fill("4")
    fill(dialog, set="chat", agent="helper", version="v1", run_id="r")
    expect(dialog.get_by_role("row", name="stars").first).to_contain_text("50%")
    submit(page, dialog, "Upload results", "Created the set chat")
    run = api.run("r")
    assert {one["name"]: one["pass_rate"] for one in run["evaluators"]} == {"stars": 0.5, "toxicity": 1}
    assert (run["unset"], [case["input"] for case in api.pull("chat")["cases"]]) == ([], ["Hi", "Bye"])


def test_a_file_of_two_providers_leads_to_both_runs_side_by_side(page, api):
    page.goto("/evals/runs")
    dialog = open_dialog(page, "Upload results…")
    choose_file(dialog, "out.json", (RESULTS / "promptfoo/two-providers.json").read_bytes())
    expect(dialog).to_contain_text("2 runs: support-v1, support-v2 · a file of promptfoo")
    fill(dialog, set="core", agent="helper", version="v1", run_id="r")
    submit(page, dialog, "Upload results", "Recorded 2 runs")
    expect(page.get_by_role("main")).to_contain_text("v1/support-v2")
    page.goto("/evals/runs/r-support-v2")
    search(page, "Case id", "RE")
    expect(page.locator(".trial summary .mono")).to_have_text(["refund-window", "reset-password"])


def test_an_edit_is_not_lost_to_esc_nor_sent_twice_by_a_double_click(page, api):
    api.create()
    [case_id] = ok(api.upload("input\nWhere is it?\n"))["added_ids"]
    page.goto(f"/evals/sets/core/case?id={case_id}")
    dialog = open_dialog(page, "Edit…").first
    fill(dialog, reference="On its way")
    for answer in ("Cancel", "Discard"):
        page.keyboard.press("Escape")
        expect(field(page, "reference")).to_have_value("On its way")
        button(page.locator("#confirm"), answer).click()
    expect(field(page, "reference")).to_have_count(0)
    api.edit(case_id, reference="Soon")
    page.goto("/evals/sets/core")
    page.get_by_label("Tick all").check()
    navigating(page, button(page, "Archive").dblclick)
    expect(page.locator("#toast")).to_have_text("Archived 1 case.")
    page.goto("/evals/sets/core?tab=history")
    expect(link(page, "Edited “Where is it?”")).to_be_visible()
    expect(page.get_by_role("region", name="Changes")).to_contain_text("Where is it?")


def test_an_exported_file_makes_the_same_set_again(page, api):
    original = api.create(cases("a", "=1+1", tags=["x,y"], reference={"order": 9007199254740993}))["cases"]
    for label, name in (("Export JSONL", "from-jsonl"), ("Export CSV", "from-csv")):
        page.goto("/evals/sets/core")
        expect(page.locator("#cases")).to_contain_text("9007199254740993")
        with page.expect_download() as download:
            link(page, label).click()
        page.goto("/evals/sets")
        dialog = open_dialog(page, "New eval set…")
        fill(dialog, name=name, agent="helper")
        choose_file(dialog, download.value.suggested_filename, Path(download.value.path()).read_bytes())
        submit(page, dialog, "Create eval set")
        expect(listed_cases(page)).to_have_text(["a", "=1+1"])
        assert api.pull(name)["cases"] == original


def test_a_bad_results_file_names_its_line_and_keeps_what_was_typed(page, api):
    page.goto("/evals/runs")
    dialog = open_dialog(page, "Upload results…")
    fill(dialog, set="core", agent="helper", version="v1", run_id="fix/refunds #2")
    choose_file(dialog, "results.csv", "case_id,name,score\na,correct,high\n")
    button(dialog, "Upload results").click()
    expect(dialog.get_by_role("alert")).to_contain_text("line 2, score: must be a number")
    choose_file(dialog, "results.json", json.dumps([{"Case ID": "a", "name": "correct", "score": 1}]))
    submit(page, dialog, "Upload results", "Recorded 1 trial")
    expect(page.get_by_role("heading", level=1)).to_contain_text("fix/refunds #2")
    assert api.run("fix/refunds #2")["version"] == "v1"
