from playwright.sync_api import expect

from e2e.steps import button, confirm, field, fill, follow, link, listed_cases, open_dialog, stat, submit
from tests.support.api import ok
from tests.support.judging import by_words, save
from tests.support.stub import Stub
from tests.support.watching import AGENT, FALLEN, MONITORS, STEADY


def test_from_a_monitor_through_its_alert_to_a_set(page, live, api):
    live.answer(*("Fine" if passed else "So sorry" for passed in STEADY))
    follow(page, "Monitors")
    fill(dialog := open_dialog(page, "New monitor…"), name="polite", check_value="sorry")
    field(dialog, "check_must").select_option("Must not")
    dialog.get_by_text("Filters, and earlier traces").click()
    field(dialog, "since").select_option("now-24h")
    button(dialog, "Preview on five traces").click()
    expect(dialog.locator("#tried")).to_contain_text("about 220 earlier traces")
    expect(dialog.locator("#tried tbody tr")).to_have_count(5)
    submit(page, dialog, "Save monitor", says="Saved the monitor polite")
    [monitor] = ok(api.get(MONITORS))["results"]
    live.scored(monitor)
    live.answer(*("Fine" if passed else "So sorry" for passed in FALLEN), version="v2")
    live.scored(monitor)

    follow(page, AGENT)
    expect(stat(page, "Traces")).to_have_text("265")
    expect(link(page, "Alerts 1 open")).to_be_visible()
    follow(page, "See why")
    expect(page.get_by_role("region", name="Changes")).to_contain_text("from v1 to v2")
    expect(page.get_by_role("region", name="Causes")).to_contain_text(
        '30 of 30 failing traces answer "So sorry"'
    )
    alert_page = page.url
    fill(dialog := open_dialog(page, "Add to eval set…"), name="from-alert")
    expect(field(dialog, "expected_tools")).not_to_be_checked()
    submit(page, dialog, "Add to eval set", says="Added 30 cases")
    expect(listed_cases(page)).to_have_count(30)
    page.goto(alert_page)
    confirm(page, page, "Close alert", says="Closed the alert")
    expect(link(page, "Alerts")).to_have_count(2)


def test_an_edit_keeps_what_the_form_cannot_spell(page, live, api, register):
    register("openai", by_words)
    save(api, name="tone")
    either = {"or": [{"field": "env", "op": "eq", "value": 1}, {"field": "tier", "op": "exists"}]}
    monitor = live.add(judge="tone@1", sample=0.125, filters=[either], since="now-1d")
    follow(page, "Monitors")
    fill(dialog := open_dialog(page, "Edit…"), daily_limit="50")
    submit(page, dialog, "Save monitor", says="Saved")
    assert live.monitor(monitor) == monitor | {"daily_limit": 50}
    submit(page, page, "Pause", says="Paused the monitor polite")
    confirm(page, page, "Delete", says="Deleted the monitor")
    expect(page.get_by_role("heading", name="No monitors yet")).to_be_visible()


def test_a_webhook_is_added_and_tested_in_settings(sign_in):
    page = sign_in("instance_admin")
    follow(page, "Settings")
    with Stub(lambda _: {}) as stub:
        fill(dialog := open_dialog(page, "Add webhook…"), name="slack", url=f"{stub.url}/secret")
        submit(page, dialog, "Add webhook", says="Added the webhook slack")
        submit(page, page, "Send a test", says="slack took a test event")
    expect(page.get_by_role("table", name="Last deliveries")).to_contain_text("delivered")
    assert [seen.body["type"] for seen in stub.seen] == ["webhook.test"] and "/secret" not in page.content()
