import os

import pytest
from playwright.sync_api import expect, sync_playwright

from e2e import chromium
from e2e.steps import cookies_of

expect.set_options(timeout=15_000)
# Browsers and htmx log every refused request, which tests cause, and each preview that a newer one ends.
EXPECTED_ERRORS = "responded with a status of 4", "Status Error Code 4", "htmx:sendAbort", "htmx:afterRequest"


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        if not (path := chromium.find(playwright)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("no browser: run `make browser`")
        yield playwright.chromium.launch(executable_path=path, args=chromium.FLAGS)


@pytest.fixture
def new_page(browser):
    """Opens pages with cookies of their own, and fails the test on any script error or alert."""
    contexts, faults = [], []

    def on_console(message):
        if message.type == "error" and not any(start in message.text for start in EXPECTED_ERRORS):
            faults.append(message.text)

    def open_page(url, **options):
        contexts.append(browser.new_context(base_url=url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(f"alert: {dialog.message}"), dialog.dismiss()))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def sign_in(new_page, tenant):
    def signed_in(role="admin", **options):
        page = new_page(tenant.server.url, **options)
        # The test of consent signs in through the form.
        session = tenant.session(role)
        page.email = session.email
        page.context.add_cookies(cookies_of(session))
        page.goto(f"/?tenant={tenant.name}" if role == "instance_admin" else "/")
        expect(page.get_by_role("heading", name="Eval sets", exact=True)).to_be_visible()
        return page

    return signed_in


@pytest.fixture
def page(sign_in):
    return sign_in()
