"""Whom a real provider's word lets in. The browser's tests cover tokens that are wrong."""

import pytest

from evalshelf.contracts.errors import Invalid
from evalshelf.services.accounts import setup
from evalshelf.settings import Settings
from tests.support.api import SETS, ok, refused
from tests.support.mcp import App, query_of, rpc
from tests.support.people import invite, link_in, tries
from tests.support.provider import address
from tests.support.server import Server
from tests.support.tenant import PASSWORD, Tenant


@pytest.fixture
def server(provider):
    return provider.server


def status(provider, tenant, subject):
    return provider.sign_in(tenant.client(), subject).status_code


@pytest.mark.both_databases
def test_a_domains_people_join_and_are_then_known_by_their_subject(provider, tenant):
    email, browser = address(), tenant.client()
    subject = provider.person(email.upper(), name="A Name")
    assert provider.sign_in(browser, subject, next="/traces?q=a%2F.").headers["Location"] == "/traces?q=a%2F."
    assert provider.home.roles()[email] == "member" and "A Name" in browser.get("/account").text

    # Their address is now another person's here, and unverified.
    provider.person(tenant.user("admin"), subject, email_verified=False)
    assert provider.sign_in(browser, subject, next="//example.com").headers["Location"] == "/evals/sets"
    assert email in browser.get("/account").text and tenant.name not in browser.get("/account").text


def test_others_stay_out_and_leave_nothing(provider, tenant):
    before = provider.home.roles()
    for email in (address("example.com"), address("sub.staff.example"), address("staff.example.com")):
        assert status(provider, tenant, provider.person(email)) == 403
    assert status(provider, tenant, provider.person(address(), email_verified=None)) == 403
    assert provider.home.roles() == before
    assert status(provider, tenant, provider.person(address(), email_verified=None, xms_edov=True)) == 303


def test_an_address_that_only_the_userinfo_has_needs_its_proof_too(provider, tenant):
    people = [provider.person(address(), thin=True, email_verified=proof) for proof in (True, False)]
    assert [status(provider, tenant, subject) for subject in people] == [303, 403]


@pytest.mark.both_databases
def test_an_account_is_linked_once_which_ends_its_password_and_sessions(provider, tenant):
    admin, old = tenant.session("admin"), tenant.session("editor")
    app, reset = App(tenant).connect(old)["access_token"], f"{tenant.member_path(old.email)}/reset"
    link = link_in(admin.post(reset))
    assert status(provider, tenant, provider.person(old.email, email_verified=False)) == 403
    ok(old.get(SETS))

    provider.sign_in(browser := tenant.client(), provider.person(old.email))
    tenant.entered(browser).create()
    after = old.get(SETS), rpc(tenant.client(app), "tools/list"), old.get(link), admin.post(reset)
    assert [response.status_code for response in after] == [401, 401, 404, 403]
    assert not tries(tenant, old.email, PASSWORD) and old.email not in provider.home.roles()

    second = provider.person(old.email)
    assert "linked to another" in provider.sign_in(tenant.client(), second).text
    assert tenant.server.manage("user", "unlink", old.email).returncode == 0
    assert status(provider, tenant, second) == 303
    refused(browser.get(SETS), 401)


def test_an_invitation_lets_in_from_any_domain_in_its_own_role(provider, tenant):
    admin = tenant.session("admin")
    for email in (address("example.com"), address()):
        link = invite(admin, email, "editor")
        assert status(provider, tenant, provider.person(email, email_verified=False)) == 403
        back = provider.sign_in(tenant.client(), provider.person(email), next="/join?token=spent")
        assert back.headers["Location"] == f"/evals/sets?tenant={tenant.name}"
        assert tenant.roles()[email] == "editor" and email not in provider.home.roles()
        assert tenant.client().get(link).status_code == 404


@pytest.mark.parametrize("was_linked", [True, False])
def test_a_removed_member_returns_only_by_invitation(provider, tenant, was_linked):
    admin, email = tenant.session("admin"), address()
    subject = provider.person(email)
    tenant.client().post(invite(admin, email), data={"password": PASSWORD})
    if was_linked:
        assert status(provider, tenant, subject) == 303
    ok(admin.delete(tenant.member_path(email)))
    assert "no longer a member" in provider.sign_in(tenant.client(), subject).text

    link = invite(admin, email, "member")
    assert ('name="password"' in tenant.client().get(link).text) != was_linked
    assert status(provider, tenant, subject) == 303
    assert tenant.roles()[email] == "member" and email not in provider.home.roles()


def test_a_code_works_once_and_only_in_its_own_browser(provider, tenant):
    subject, thief, victim = provider.person(address()), tenant.client(), tenant.client()
    back = provider.way_back(thief, subject)
    assert victim.get(back).status_code == 401
    own_state = query_of(provider.way_back(victim, subject))["state"]
    assert "nonce" in victim.get(back.replace(query_of(back)["state"], own_state)).text
    assert "invalid_grant" in thief.get(back).text
    assert [one.get(SETS).status_code for one in (thief, victim)] == [401, 401]


def test_with_passwords_off_and_the_provider_down_the_operator_gets_in(tmp_path, provider):
    server = Server(tmp_path, **provider.settings(passwords="off", oidc_issuer="http://127.0.0.1:1"))
    with server:
        tenant = Tenant(server, "default", is_new=False)
        assert 'name="password"' not in tenant.client().get(server.setup_link).text
        assert tenant.client().post(server.setup_link, data={"email": "first@example.com"}).status_code == 303
        email, browser = tenant.user("admin"), tenant.client()
        assert 'name="password"' not in browser.get("/login").text and not tries(tenant, email, PASSWORD)
        down = browser.get("/login/oidc")
        assert down.status_code == 503 and "cannot be reached" in down.text

        link = server.manage("user", "sign-in-link", email).stdout.strip().replace(":4318", server.url[16:])
        browser.post(link)
        invited = invite(tenant.entered(browser), "new@example.com")
        assert tenant.client().post(invited, data={"password": PASSWORD}).status_code == 403
        assert server.manage("user", "create", "new@example.com", "--role", "viewer").returncode == 0
        assert browser.post(f"{tenant.member_path('new@example.com')}/reset").status_code == 403
        tenant.close()


def test_someone_who_walks_in_first_does_not_use_up_the_set_up_link(tmp_path, provider):
    settings = provider.settings(oidc_default_tenant="", oidc_issuer=f"{provider.url}/")
    with Server(tmp_path, **settings) as server, server.api("none") as browser:
        del browser.headers["Authorization"]
        subject = provider.person(email := address())
        assert provider.sign_in(browser, subject).status_code == 303
        assert browser.post(server.setup_link, data={"email": email, "password": PASSWORD}).status_code == 303
        provider.sign_in(browser, subject)
        assert "instance admin" in browser.get("/settings").text
        assert browser.get(server.setup_link).status_code == 404


def test_linking_the_only_account_does_not_bring_the_set_up_link_back(tmp_path, provider):
    with Server(tmp_path, **provider.settings()) as server:
        tenant = Tenant(server, "default", is_new=False)
        assert status(provider, tenant, provider.person(tenant.user("admin"))) == 303
        assert tenant.client().get(server.setup_link).status_code == 404
        assert server.on_database(lambda db: setup.new_link(db, "default")) is None
        tenant.close()
    assert "EVALSHELF_OIDC_DEFAULT_TENANT names 'staff'" in server.log.read_text()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("oidc_client_secret", None),
        ("oidc_issuer", "http://id.example.com"),
        ("oidc_issuer", "accounts.google.com"),
        ("oidc_domains", "*.example.com"),
        ("oidc_default_role", "owner"),
        ("passwords", "never"),
    ],
)
def test_a_wrong_setting_is_named(provider, name, value):
    with pytest.raises(Invalid, match=f"EVALSHELF_{name.upper()}"):
        Settings(**provider.settings(**{name: value})).ways_in()


def test_passwords_cannot_be_the_only_way_in_and_off():
    with pytest.raises(Invalid, match="only with EVALSHELF_OIDC_ISSUER"):
        Settings(passwords="false").ways_in()
