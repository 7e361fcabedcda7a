import pytest

from tests.support.api import SETS, cases, ok, refused
from tests.support.tenant import PASSWORD


def sign_in(client, email, password=PASSWORD, **options):
    return client.post("/login", data={"email": email, "password": password}, **options)


@pytest.mark.both_databases
def test_a_session_is_an_http_only_cookie_that_signing_out_ends(tenant):
    browser = tenant.client()
    cookie = sign_in(browser, tenant.user("viewer").upper()).headers.get_list("Set-Cookie")[0].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie
    token = browser.cookies["evalshelf_session"]
    ok(browser.get(SETS))
    browser.post("/logout")
    refused(browser.get(SETS, headers={"Cookie": f"evalshelf_session={token}"}), 401)


def test_secrets_are_stored_hashed(server, tenant, api, tmp_path):
    token = tenant.session("admin").cookies["evalshelf_session"]
    server.manage("backup", tmp_path / "all.db")
    stored = (tmp_path / "all.db").read_bytes()
    assert b"$argon2id$" in stored
    assert not [secret for secret in (token, api.key, PASSWORD) if secret.encode() in stored]


@pytest.mark.both_databases
def test_guessing_is_throttled(tenant):
    email, browser = tenant.user("viewer"), tenant.client()
    assert [sign_in(browser, email, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert sign_in(browser, email).headers["Retry-After"]


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/traces?q=a", "/traces?q=a"), ("//example.com", "/evals/sets"), ("/\\example.com", "/evals/sets")],
)
def test_signing_in_returns_only_to_this_server(tenant, wanted, reached):
    assert (
        sign_in(tenant.client(), tenant.user("viewer"), params={"next": wanted}).headers["Location"]
        == reached
    )


def test_a_form_from_another_site_is_refused(tenant):
    assert (
        sign_in(tenant.client(), tenant.user("viewer"), headers={"Sec-Fetch-Site": "cross-site"}).status_code
        == 403
    )


def test_a_form_that_is_not_utf8_is_a_clear_error(tenant):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert tenant.client().post(
        "/login", content=b"email=\xff&password=%ff", headers=headers
    ).status_code in (400, 401)


@pytest.mark.both_databases
def test_tenants_and_datasets_are_kept_apart(server, tenant, api):
    api.create(cases("a"))
    staging = {"X-Dataset-ID": tenant.dataset("staging")}
    refused(api.get(f"{SETS}/core", headers=staging), 404)
    refused(api.get(SETS, headers={"X-Dataset-ID": "nowhere"}), 404)
    refused(tenant.client(server.first_key).get(f"{SETS}/core"), 404)
    ok(api.get(f"{SETS}/core", headers={"X-Tenant-ID": tenant.name}))
    limited = tenant.api(datasets=["staging"])
    assert ok(limited.get(SETS))["items"] == []
    refused(limited.get(SETS, headers={"X-Dataset-ID": "default"}), 403)
