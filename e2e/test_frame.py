"""What holds on every page."""

from playwright.sync_api import expect

from e2e.steps import button, field, fill, follow, open_dialog
from tests.support.api import cases, scores


def test_a_page_loads_under_60_kb_of_scripts_and_nothing_from_elsewhere(page, server):
    page.context.route("**", lambda route: route.continue_())  # Routing turns the cache off.
    page.reload()
    loaded = page.evaluate("performance.getEntriesByType('resource').map(r => [r.name, r.encodedBodySize])")
    assert all(url.startswith(server.url) for url, _ in loaded)
    assert 0 < sum(size for url, size in loaded if ".js" in url) < 60_000


def test_a_dialog_works_by_keyboard(page):
    button(page, "New eval set…").focus()
    page.keyboard.press("Enter")
    expect(field(page, "name").last).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(button(page, "New eval set…")).to_be_focused()


def test_a_narrow_screen_reaches_every_page_without_scrolling_sideways(sign_in, api):
    api.create(cases("c" * 128, reference="word" * 100, tags=["t" * 100]))
    for run_id, score in (("a", 1), ("b", 0)):
        api.record(run_id, scores(**{"c" * 128: score}), version=run_id * 100)
    page = sign_in(viewport={"width": 375, "height": 700})
    for name in ("Runs", "Compare", "Evaluators", "Traces", "Settings", "Eval sets", "core", "c" * 128):
        if not name.startswith("c"):
            button(page, "Menu").click()
        follow(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name


def test_an_expired_sign_in_keeps_what_was_typed(page, api):
    api.create()
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Add case…")
    fill(dialog, input="A long thought")
    page.context.clear_cookies()
    button(dialog, "Add case").click()
    expect(dialog.get_by_role("link", name="Sign in in a new tab")).to_be_visible()
    expect(field(dialog, "input")).to_have_value("A long thought")
