from playwright.sync_api import expect

from e2e.steps import button, confirm, fill, navigating
from tests.support.api import ok
from tests.support.mcp import App, query_of, rpc
from tests.support.tenant import PASSWORD


def test_a_person_signs_in_allows_an_app_and_disconnects_it(new_page, tenant):
    app = App(tenant, f"{tenant.server.url}/healthz", name="<b>Editor</b>")
    page = new_page(tenant.server.url)
    page.goto(app.url())
    fill(page, email=tenant.user("viewer"), password=PASSWORD)
    navigating(page, button(page, "Sign in").click)
    expect(page.get_by_role("heading")).to_have_text("Connect <b>Editor</b>?")
    navigating(page, button(page, "Allow").click)
    client = tenant.client(ok(app.token(code=query_of(page.url)["code"]))["access_token"])
    ok(rpc(client, "tools/list"))

    page.goto("/account")
    confirm(page, page, "Disconnect", "Disconnected")
    ok(rpc(client, "tools/list"), 401)
