from playwright.sync_api import expect

from e2e.steps import button, field, fill, follow, navigating, open_dialog, pick, stat, submit
from tests.support.api import SETS, ok
from tests.support.otlp import agent, score, tool

CHAT = [
    {"role": "user", "content": "It is broken"},
    {"role": "assistant", "content": "Refund?\r\nOr credit?"},
    {"role": "user", "content": "Yes, do that"},
]


def send_session(api):
    api.spans(agent(1, "It is broken", "Refund?\r\nOr credit?", {"session.id": "s1"}, age=90))
    api.spans(
        agent(2, "Yes, do that", "Done", {"session.id": "s1"}), tool(2, 2, "refund", arguments={"amount": 5})
    )
    api.logs(score(2, 0.0))


def test_a_turn_of_a_session_becomes_a_case_with_its_history_and_arguments(page, api):
    send_session(api)
    follow(page, "Traces")
    follow(page, "Session s1")
    expect(page.locator(".bubble .text")).to_have_text(
        ["It is broken", "Refund? Or credit?", "Yes, do that", "Done"]
    )
    turn = page.get_by_role("article", name="Turn 2")
    expect(turn).to_contain_text("amount 5")
    expect(turn).to_contain_text("correct: 0")
    button(turn, "Add to eval set…").click()
    dialog = page.get_by_role("dialog")
    fill(dialog, name="core")
    field(dialog, "expected_arguments").check()
    submit(page, dialog, "Add to eval set", "Added 1 case")
    [case] = api.pull()["cases"]
    assert (case["input"], case["expected_calls"]) == (CHAT, [{"name": "refund", "arguments": {"amount": 5}}])
    expect(page.locator("#cases")).to_contain_text("After 2 messages")


def test_the_editor_changes_a_chat_follow_ups_calls_and_checks(page, api):
    checks = [{"type": "equals", "value": 5}, {"type": "equals", "value": '["a"]', "negate": True}]
    calls = [{"name": "refund", "arguments": {"amount": 5.0}}]
    api.create(
        [{"id": "a", "input": CHAT, "follow_ups": ["\nThanks"], "expected_calls": calls, "checks": checks}]
    )
    page.goto("/evals/sets/core/case?id=a")
    submit(page, open_dialog(page, "Edit…"), "Save case", "Saved")
    assert api.pull()["revision"] == 1

    dialog = open_dialog(page, "Edit…")
    field(dialog, "said").first.fill("It is lost")
    button(dialog, "Remove follow-up").click()
    fill(dialog, call_name="credit", call_arguments="{amount: 6}")
    button(dialog, "Check").click()
    field(dialog, "check_type").last.select_option("regex")
    field(dialog, "check_value").last.fill("[12]")
    button(dialog, "Save case").click()
    expect(dialog.get_by_role("alert")).to_contain_text("The arguments of credit must be JSON")
    fill(dialog, call_arguments='{"amount": 6}')
    submit(page, dialog, "Save case", "Saved")
    [case] = api.pull()["cases"]
    assert case["input"] == [CHAT[0] | {"content": "It is lost"}, *CHAT[1:]] and "follow_ups" not in case
    assert (case["expected_tools"], case["checks"]) == (
        ["credit"],
        [*checks, {"type": "regex", "value": "[12]"}],
    )


def test_a_new_case_can_be_typed_as_a_chat(page, api):
    api.create()
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Add case…")
    for summary in ("Earlier messages", "Follow-ups", "Checks of its own"):
        dialog.locator("summary", has_text=summary).click()
    for name, text in (
        ("Earlier message", "A"),
        ("Earlier message", "B"),
        ("Follow-up", "D"),
        ("Check", '["x", "y"]'),
    ):
        button(dialog, name).click()
        page.keyboard.type(text)
    fill(dialog, input="C")
    submit(page, dialog, "Add case", "Added")
    [case] = api.pull()["cases"]
    assert case["input"] == [said | {"content": text} for said, text in zip(CHAT, "ABC", strict=True)]
    assert (case["follow_ups"], case["checks"]) == (["D"], [{"type": "contains", "value": ["x", "y"]}])


def test_just_what_was_previewed_is_stored_whatever_arrives_meanwhile(page, api):
    api.create()
    api.spans(agent(1, "Shown", age=50), agent(2, "Beyond the sample"), agent(3, "Old", age=9 * 86_400))
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Add traces…")
    fill(dialog, sample="1")
    expect(dialog).to_contain_text("The sample of 1 leaves out 1 more matching trace.")
    expect(dialog).to_contain_text("The time window leaves out 1 more matching trace.")
    api.spans(agent(4, "Newer", age=1), tool(1, 2, "late"))
    button(dialog, "Add cases").click()
    expect(stat(dialog, "Added")).to_have_text("1")
    assert [(case["input"], case["expected_tools"]) for case in api.pull()["cases"]] == [("Shown", [])]


def test_the_preview_follows_the_chosen_sets_agent(page, api):
    api.create(name="billing", agent="billing")
    api.create(name="other", agent="other")
    api.spans(agent(1, "Outer"), tool(1, 2, "ask"), agent(1, "Inner", name="billing", number=3, parent=2))
    follow(page, "Traces")
    follow(page, "Outer")
    dialog = open_dialog(page, "Add to eval set…")
    expect(dialog.locator("td.exchange")).to_have_text("Outer")
    field(dialog, "set").select_option("other")
    expect(dialog).to_contain_text("The set is for other, but a trace here is of support-triage.")
    field(dialog, "set").select_option("billing")
    submit(page, dialog, "Add to eval set", "Added 1 case")
    assert ok(api.get(f"{SETS}/billing"))["cases"][0]["input"] == "Inner"


def test_traces_are_filtered_and_sorted_from_the_page(page, api):
    send_session(api)
    follow(page, "Traces")
    page.get_by_text("More filters").click()
    fill(page, tool="refund", **{"from": "now-1d"})
    navigating(page, button(page, "Apply").click)
    pick(page, "Order", "Slowest first")
    expect(page.locator("td.exchange a")).to_have_text(["Yes, do that"])
    follow(page, "Replays")
    follow(page, "Show 1 production trace")
    expect(field(page, "tool")).to_have_value("refund")
