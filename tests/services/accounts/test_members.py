"""Invitations, reset links, removal, and a person's own account."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from evalshelf.contracts.accounts import NewInvitation, NewMember
from evalshelf.contracts.errors import Forbidden, NotFound
from evalshelf.contracts.sign_in import PASSWORDS_ONLY
from evalshelf.rules.common.windows import DAY
from evalshelf.services.accounts import invitations, members
from evalshelf.services.common import callers
from tests.support.api import SETS, ok, refused
from tests.support.mcp import App, query_of, rpc
from tests.support.people import invite, link_in, tries
from tests.support.tenant import PASSWORD, Tenant

NEW = {"password": "another password"}


@pytest.fixture
def admin(tenant):
    return tenant.session("admin")


@pytest.fixture
def other(server):
    made = Tenant(server)
    yield made
    made.close()


def add(tenant, email, role="viewer"):
    tenant.as_admin(members.add, NewMember(email=email, role=role, password=NEW["password"]))


def connected(tenant, person):
    return tenant.client(App(tenant).connect(person)["access_token"])


@pytest.mark.both_databases
def test_an_invitation_is_stored_hashed_and_works_once(tenant, admin, tmp_path):
    email = f"new@{tenant.name}.example"
    replaced, link = invite(admin, email), invite(admin, email.upper(), "editor")
    tenant.server.manage("backup", tmp_path / "all.db")
    assert query_of(link)["token"].encode() not in (tmp_path / "all.db").read_bytes()
    assert tenant.client().get(replaced).status_code == 404
    assert tenant.client().post(link, data={"password": "short"}).status_code == 422

    guests = [tenant.client() for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        statuses = list(pool.map(lambda guest: guest.post(link, data=NEW).status_code, guests))
    assert sorted(statuses) == [303, 404, 404] and tenant.roles()[email] == "editor"
    tenant.entered(guests[statuses.index(303)]).create()
    assert admin.post("/settings/invitations", data={"email": email, "role": "admin"}).status_code == 409


def test_an_invitation_lasts_7_days(tenant, admin):
    token = query_of(invite(admin, "late@example.com"))["token"]

    def offered(days):
        return tenant.server.on_shared_database(
            lambda db: invitations.offered(
                replace(db, now=lambda: db.now() + days * DAY), token, PASSWORDS_ONLY
            )
        )

    assert offered(6)[0].maker == admin.email
    with pytest.raises(NotFound):
        offered(7)


@pytest.mark.parametrize("how", ["demoted", "removed"])
def test_an_admins_links_end_with_that_role_for_good(tenant, admin, how):
    maker = tenant.session("admin")
    path, kept = tenant.member_path(maker.email), invite(admin, "kept@example.com")
    made = invite(maker, "a@example.com"), link_in(maker.post(f"{tenant.member_path(admin.email)}/reset"))
    session, place = maker.cookies["evalshelf_session"], callers.Place(tenant.name)
    under_way = tenant.server.on_shared_database(lambda db: callers.with_session(db, session, place))

    ok(admin.post(path, data={"role": "editor"}) if how == "demoted" else admin.delete(path))
    late = NewInvitation(email="b@example.com", role="admin")
    with pytest.raises(Forbidden):
        tenant.server.on_shared_database(lambda db: invitations.create(db, under_way, late))
    ok(admin.post(path, data={"role": "admin"})) if how == "demoted" else add(tenant, maker.email, "admin")
    assert [tenant.client().get(link).status_code for link in (*made, kept)] == [404, 404, 200]


def test_an_invitation_is_withdrawn_only_in_its_own_tenant(tenant, admin, other):
    link = invite(admin, "guest@example.com")
    [path] = [f"/settings/invitations/{one.id}" for one in tenant.as_admin(invitations.listed)]
    assert "guest@example.com" not in tenant.session("editor").get("/settings").text
    assert other.session("admin").delete(path).status_code == 404
    ok(admin.delete(path))
    assert tenant.client().get(link).status_code == 404


@pytest.mark.both_databases
def test_an_existing_account_accepts_signed_in_and_gets_no_password(tenant, admin, other):
    owner = other.session("viewer")
    link = invite(admin, owner.email, "editor")
    assert 'name="password"' not in tenant.client().get(link).text
    for stranger in (tenant.client(), admin):
        assert stranger.post(link, data=NEW).status_code == 403
    assert owner.post(link, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert owner.email not in tenant.roles()

    assert owner.post(link, data=NEW).headers["Location"] == f"/evals/sets?tenant={tenant.name}"
    assert tenant.roles()[owner.email] == "editor"
    assert tries(tenant, owner.email, PASSWORD) and not tries(tenant, owner.email, NEW["password"])


@pytest.mark.both_databases
def test_a_reset_link_works_once_and_ends_every_other_way_in(tenant, admin):
    person = tenant.session("member")
    app, link = connected(tenant, person), link_in(admin.post(f"{tenant.member_path(person.email)}/reset"))
    ok(person.get(SETS))
    assert [tenant.client().post(link, data=NEW).status_code for _ in range(2)] == [303, 404]
    assert (person.get(SETS).status_code, rpc(app, "tools/list").status_code) == (401, 401)
    assert tries(tenant, person.email, NEW["password"]) and not tries(tenant, person.email, PASSWORD)


def test_a_reset_link_opens_nothing_beyond_its_makers_tenant(tenant, admin, other):
    def reset(email):
        return admin.post(f"{tenant.member_path(email)}/reset")

    shared, promoted = tenant.user("viewer"), tenant.user("viewer")
    earlier = link_in(reset(shared)), link_in(reset(promoted))
    add(other, shared)
    promote = "user", "create", promoted, "--role", "admin", "--instance-admin", "--password-stdin"
    assert tenant.server.manage(*promote, input=PASSWORD).returncode == 0
    assert [tenant.client().post(link, data=NEW).status_code for link in earlier] == [404, 404]
    for email in (shared, promoted, tenant.user("instance_admin"), admin.email):
        assert reset(email).status_code == 403
    assert admin.post(f"{other.member_path(other.user('viewer'))}/reset").status_code == 404


@pytest.mark.both_databases
def test_removal_ends_one_tenant_and_with_the_last_everything(tenant, admin, other):
    person = tenant.session("editor")
    add(other, person.email)
    elsewhere = other.sign_in(person.email)
    here, there = connected(tenant, person), connected(other, elsewhere)

    ok(admin.delete(tenant.member_path(person.email)))
    refused(person.get(SETS), 403)
    assert ok(elsewhere.get(SETS)) and ok(rpc(there, "tools/list"))
    add(tenant, person.email)
    assert rpc(here, "tools/list").status_code == 401 and tries(tenant, person.email, PASSWORD)

    ok(admin.delete(tenant.member_path(person.email)))
    ok(other.session("admin").delete(other.member_path(person.email)))
    assert not tries(tenant, person.email, PASSWORD)
    assert tenant.client().post(invite(admin, person.email), data=NEW).status_code == 303
    assert [one.get(SETS).status_code for one in (person, elsewhere)] == [401, 401]
    assert rpc(there, "tools/list").status_code == 401
    assert tries(tenant, person.email, NEW["password"]) and not tries(tenant, person.email, PASSWORD)


def test_a_script_of_the_first_release_still_adds_a_member(tenant, admin):
    email = f"new@{tenant.name}.example"
    for password in (PASSWORD, NEW["password"]):
        assert admin.post("/settings/members", data={"email": email, "role": "viewer"}).status_code == 422
        ok(admin.post("/settings/members", data={"email": email, "role": "viewer", "password": password}))
        assert tries(tenant, email, password)
        ok(admin.delete(tenant.member_path(email)))


@pytest.mark.both_databases
def test_a_new_password_keeps_only_this_session(tenant, admin):
    person = tenant.session("viewer")
    elsewhere, app = tenant.sign_in(person.email), connected(tenant, person)
    link = link_in(admin.post(f"{tenant.member_path(person.email)}/reset"))
    assert "This one and 1 other" in person.get("/account").text
    ok(person.post("/account/password", data=NEW | {"current_password": PASSWORD}))
    after = person.get(SETS), elsewhere.get(SETS), rpc(app, "tools/list"), tenant.client().get(link)
    assert [response.status_code for response in after] == [200, 401, 401, 404]

    guesses = [person.post("/account/password", data=NEW | {"current_password": "x"}) for _ in range(6)]
    assert [guess.status_code for guess in guesses] == [422] * 5 + [429]


def test_the_operator_invites_lists_lets_in_and_removes(tenant):
    def manage(*arguments, code=0):
        done = tenant.server.manage("user", *arguments)
        assert done.returncode == code, done.stderr
        return done.stdout.strip().removeprefix("http://127.0.0.1:4318")

    email, here, browser = f"new@{tenant.name}.example", ("--tenant", tenant.name), tenant.client()
    link = manage("invite", email, "--role", "editor", *here)
    assert manage("list", *here).split()[-3:] == [email, "editor", "invited"]
    manage("sign-in-link", email, code=3)
    assert tenant.client().post(link, data=NEW).status_code == 303

    link = manage("sign-in-link", email.upper())
    assert browser.get(link).status_code == 200
    refused(browser.get(SETS), 401)
    assert [browser.post(link).status_code for _ in range(2)] == [303, 404]
    ok(browser.get(SETS))

    link = manage("sign-in-link", email)
    manage("remove", email, *here)
    assert (browser.get(SETS).status_code, browser.post(link).status_code) == (401, 404)
    manage("sign-in-link", email, code=3)
    manage("remove", email, *here, code=3)


def test_the_operator_changes_a_role_an_address_and_an_instance_admin(tenant, admin, other):
    def change(email, *flags):
        return tenant.server.manage("user", "change", email, "--tenant", tenant.name, *flags).returncode

    person, renamed = tenant.session("instance_admin"), f"renamed@{tenant.name}.example"
    person.headers["X-Tenant-ID"] = other.name
    link, app = invite(person, "guest@example.com"), connected(other, person)
    assert (change(person.email), change(person.email, "--role", "viewer")) == (2, 3)
    assert change(person.email, "--no-instance-admin") == change(person.email, "--role", "viewer") == 0
    after = person.get(SETS), tenant.client().get(link), rpc(app, "tools/list")
    assert [response.status_code for response in after] == [403, 404, 401]

    stale = invite(admin, renamed, "admin")
    assert (
        change(person.email, "--new-email", admin.email),
        change(person.email, "--new-email", renamed),
    ) == (3, 0)
    assert tenant.roles() == {admin.email: "admin", renamed: "viewer"} and tries(tenant, renamed, PASSWORD)
    assert person.post(stale).status_code == 404


def test_what_is_copied_along_with_an_address_is_refused(admin):
    for email in ("a@x.example,", "<a@x.example>", "mailto:a@x.example", "a@b@x.example", "a@x.example."):
        assert admin.post("/settings/invitations", data={"email": email, "role": "viewer"}).status_code == 422
    assert invite(admin, " O'Neil+evals@x.example ")
