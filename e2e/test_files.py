import json
from pathlib import Path

from playwright.sync_api import expect

from e2e.steps import button, choose_file, field, fill, link, listed_cases, open_dialog, submit
from tests.support.api import cases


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
    expect(dialog).to_contain_text("2 cases · 2 without a reference · 1 already in the set")
    submit(page, dialog, "Add cases", "Added 1 case; 1 already present.")
    assert [case["input"] for case in api.pull()["cases"]] == ["Question a", "New"]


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
