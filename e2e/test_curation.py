import pytest
from playwright.sync_api import expect

from e2e.steps import (
    button,
    confirm,
    field,
    fill,
    follow,
    listed_cases,
    open_dialog,
    pick,
    search,
    submit,
)
from tests.support.api import SETS, cases, ok, scores
from tests.support.otlp import agent, trace_id

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_empty_set_is_filled_by_hand_and_deleted(page, api):
    dialog = open_dialog(page, "New eval set…")
    fill(dialog, name="core", agent="helper")
    dialog.get_by_role("radio", name="Empty").check()
    submit(page, dialog, "Create eval set", "with 0 cases")

    dialog = open_dialog(page, "Add case…")
    fill(dialog, id="a", input="Two\nlines", expected_tools="find, find, refund", metadata="{")
    button(dialog, "Add case").click()
    expect(dialog.get_by_role("alert")).to_contain_text("metadata: is not valid JSON")
    fill(dialog, metadata='{"team": "billing"}')
    submit(page, dialog, "Add case", "Added the case a.")
    [case] = api.pull()["cases"]
    assert (case["input"], case["expected_tools"]) == ("Two\nlines", ["find", "find", "refund"])

    page.get_by_role("navigation", name="Set", exact=True).get_by_text("Settings").click()
    fill(page, description="Billing")
    submit(page, page, "Save", "Saved the settings.")
    assert api.pull()["description"] == "Billing"
    confirm(page, page, "Delete eval set", "Deleted the set core.")
    assert ok(api.get(SETS))["items"] == []


def test_cases_are_paged_searched_and_filtered(page, api):
    ids = [f"c{n}" for n in range(60, 0, -1)]
    api.create([*cases(*ids), *cases("odd", tags=["refunds"], source={"kind": "upload"})])
    unsure = {"case_id": "c58", "name": "tone", "error": "timeout"}
    api.record("a", [*scores(c60=1, c59=0, c58=1), unsure])
    page.goto("/evals/sets/core")
    expect(listed_cases(page)).to_have_text(ids[:50])
    expect(page.locator("#cases tbody td:last-child")).to_contain_text(["pass", "1 failing", "1 of 2"])
    follow(page, "Next")
    expect(listed_cases(page)).to_have_text([*ids[50:], "odd"])
    search(page, "Search cases", "QUESTION C42")
    expect(listed_cases(page)).to_have_text(["c42"])
    for label, option, shown in (
        ("Tag", "refunds", "odd"),
        ("Source", "upload", "odd"),
        ("Latest result", "fail", "c59"),
    ):
        page.goto("/evals/sets/core")
        pick(page, label, option)
        expect(listed_cases(page)).to_have_text([shown])


def test_ticked_cases_are_tagged_and_archived(page, api):
    api.create(cases("a", "b", "c"))
    page.goto("/evals/sets/core")
    for case_id in "ac":
        page.get_by_label(f"Tick {case_id}", exact=True).check()
    page.get_by_label("Tag to add or remove").fill("slow")
    submit(page, page, "Add tag", "Changed the tags of 2 cases.")
    assert api.ids(tag="slow") == ["a", "c"]
    page.get_by_label("Tick b").check()
    submit(page, page, "Archive", "Archived 1 case.")
    expect(listed_cases(page)).to_have_text(["a", "c"])
    pick(page, "Status", "ARCHIVED")
    follow(page, "b")
    submit(page, page, "Unarchive")
    assert api.ids() == ["a", "b", "c"]


@pytest.mark.parametrize("case_id", ["a/b", "50%", "a%2Fb", "q?x", ".."])
def test_any_case_is_opened_edited_and_deleted_by_its_links(page, api, case_id):
    api.create(cases(case_id, "other"))
    page.goto("/evals/sets/core")
    follow(page, case_id)
    dialog = open_dialog(page, "Edit…")
    fill(dialog, reference="Better")
    submit(page, dialog, "Save case", "Saved the case.")
    assert api.pull()["cases"][0]["reference"] == "Better"
    confirm(page, page, "Delete", "Deleted the case")
    assert api.ids() == ["other"]


def test_the_second_of_two_editors_is_told_and_overwrites_nothing(sign_in, api):
    api.create(cases("a"))
    first, second = sign_in(), sign_in()
    for page, text in ((first, "Mine"), (second, "No, mine")):
        page.goto("/evals/sets/core/case?id=a")
        fill(open_dialog(page, "Edit…"), input=text)
    submit(first, first, "Save case")
    button(second, "Save case").click()
    expect(second.get_by_role("alert")).to_contain_text("Someone else changed this case")
    expect(field(second, "input")).to_have_value("No, mine")
    assert api.pull()["cases"][0]["input"] == "Mine"


def test_history_shows_who_changed_which_field_and_restores_a_revision(page, api):
    api.create(cases("a", "b", reference="Refund the charge"))
    api.edit("a", reference="Refund the fee")
    api.delete(f"{SETS}/core/case", params={"id": "b"})
    page.goto("/evals/sets/core")
    follow(page, "History")
    expect(page.get_by_role("listitem").filter(has_text="Edited a")).to_contain_text("harness · just now")
    page.get_by_label("From revision").fill("1")
    submit(page, page, "Show changes")
    changes = page.get_by_role("region", name="Changes")
    expect(changes).to_contain_text("0 added · 1 removed · 1 changed")
    expect(changes.locator("del, ins")).to_have_text(["charge", "fee"])
    confirm(page, page, "Restore revision 1", "Restored revision 1.")
    expect(page.locator("li.current")).to_contain_text(page.email)
    assert api.pull()["cases"] == api.pull(revision=1)["cases"]


def test_chat_and_json_inputs_are_readable_and_survive_an_edit(page, api):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Refund it"}]
    api.create([{"id": "chat", "input": chat, "reference": {"order": 9007199254740993}}])
    page.goto("/evals/sets/core")
    expect(page.locator("#cases td.prose").first).to_have_text("Refund it")
    follow(page, "chat")
    expect(page.locator(".messages li")).to_have_text(["system Be brief.", "user Refund it"])
    submit(page, open_dialog(page, "Edit…"), "Save case")
    assert api.pull()["revision"] == 1


def test_markup_in_any_field_is_shown_as_text(page, api):
    lists = {"tags": [MARKUP], "expected_tools": [MARKUP], "metadata": {MARKUP: MARKUP}}
    api.create([{"id": MARKUP, "input": MARKUP, **lists}], agent=MARKUP, description=MARKUP)
    row = {
        "case_id": MARKUP,
        "name": MARKUP,
        "explanation": MARKUP,
        "output": MARKUP,
        "tools_called": [MARKUP],
    }
    api.record("a", [row | {"score": 1}], agent=MARKUP, version=MARKUP)
    api.record("b", [row | {"score": 0}], agent=MARKUP, version=MARKUP)
    api.spans(agent(1, MARKUP, MARKUP, name=MARKUP))
    pair = "baseline=a&candidate=b"
    for path in (
        *(
            "/evals/sets",
            "/evals/sets/core",
            "/evals/sets/core?tab=history",
            f"/evals/sets/core/case?id={MARKUP}",
        ),
        *("/evals/runs", "/evals/runs/b", "/evals/evaluators", "/traces", f"/traces/{trace_id(1)}"),
        *(f"/evals/compare?{pair}", f"/evals/compare/case?{pair}&case_id={MARKUP}"),
    ):
        page.goto(path)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)
