"""Against a real provider on loopback."""

import time

from playwright.sync_api import expect

from e2e.steps import follow, navigating
from tests.support.mcp import query_of
from tests.support.provider import address


def at_provider(page, provider, path="/traces"):
    page.goto(path)
    # Its form asks a CDN for styles.
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.fulfill(body=""))
    follow(page, "Continue with single sign-on")
    assert page.url.startswith(provider.url)


def sign_in_as(page, subject):
    page.locator("input[name=sub]").fill(subject)
    navigating(page, lambda: page.keyboard.press("Enter"))


def test_only_a_right_token_with_a_verified_email_signs_in(new_page, provider):
    page, email = new_page(provider.server.url), address()
    for claims, says in (
        ({"forged": {"aud": "another-app"}}, "'aud'"),
        ({"forged": {"exp": int(time.time()) - 60}}, "expired"),
        ({"forged": {"iss": "http://127.0.0.1:1"}}, "'iss'"),
        ({"email_verified": False}, "does not vouch for your email"),
    ):
        at_provider(page, provider)
        sign_in_as(page, provider.person(email, **claims))
        expect(page.get_by_role("alert")).to_contain_text(says)

    at_provider(page, provider)
    page.goto(page.url.replace(query_of(page.url)["state"], "another-state"))
    sign_in_as(page, subject := provider.person(email))
    expect(page.get_by_role("alert")).to_contain_text("not started in this browser")
    assert email not in provider.home.roles()

    at_provider(page, provider)
    sign_in_as(page, subject)
    expect(page.get_by_role("heading", level=1)).to_have_text("Traces")
    page.goto("/account")
    expect(page.get_by_role("main")).to_contain_text(f"{email}: member in staff")
    expect(page.get_by_role("row", name="Password")).to_contain_text("you use single sign-on")
