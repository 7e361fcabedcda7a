import re

import pytest

from evalshelf.contracts.accounts import NewPassword
from evalshelf.services.accounts import members, operator
from tests.support.api import ok
from tests.support.mcp import CALLBACK, App, consent, query_of, rpc


def works(tenant, tokens):
    listing = {"name": "list_eval_sets", "arguments": {"dataset": "default"}}
    response = rpc(tenant.client(tokens["access_token"]), "tools/call", **listing)
    return response.status_code == 200 and not response.json()["result"].get("isError")


def test_write_is_never_granted(tenant):
    app, person = App(tenant), tenant.session("admin")
    asking = {"redirect_uris": [CALLBACK], "scope": "evals:write"}
    assert app.http.post("/register", json=asking).status_code == 400
    assert (
        query_of(app.http.get(app.url(scope="evals:write")).headers["Location"])["error"] == "invalid_scope"
    )

    page = app.http.get(app.url(scope="evals:read")).headers["Location"]
    edited = page.replace("evals%3Aread", "evals%3Aread%20evals%3Awrite")
    code = query_of(person.post(edited, data={"answer": "allow"}).headers["HX-Redirect"])["code"]
    tokens = ok(app.token(code=code))
    assert tokens["scope"] == "evals:read"
    wider = app.token("refresh_token", refresh_token=tokens["refresh_token"], scope="evals:write")
    assert ok(wider, 400)["error"] == "invalid_scope"
    assert tenant.client(tokens["access_token"]).get("/api/v1/eval-sets").status_code == 401


@pytest.mark.both_databases
def test_a_code_needs_its_verifier_and_client_and_works_once(tenant):
    app = App(tenant)
    code = consent(tenant.session("viewer"), app.url())["code"]
    assert app.token(code=code, code_verifier="w" * 64).status_code == 400
    assert App(tenant).token(code=code).status_code == 400
    tokens = ok(app.token(code=code))
    assert works(tenant, tokens)
    assert not works(tenant, {"access_token": tokens["refresh_token"]})
    assert app.token(code=code).status_code == 400
    assert not works(tenant, tokens)


@pytest.mark.both_databases
def test_a_refresh_token_that_comes_back_ends_the_grant(tenant):
    app = App(tenant)
    first = app.connect(tenant.session("viewer"))
    second = ok(app.token("refresh_token", refresh_token=first["refresh_token"]))
    assert works(tenant, second)
    assert app.token("refresh_token", refresh_token=first["refresh_token"]).status_code == 400
    assert not works(tenant, second)


@pytest.mark.parametrize("how", ["access_token", "refresh_token", "settings", "password", "membership"])
@pytest.mark.both_databases
def test_access_ends(tenant, how):
    app, person = App(tenant), tenant.session("member")
    tokens = app.connect(person)
    assert works(tenant, tokens)
    if how == "settings":
        path = re.search(r"/settings/apps/\d+", person.get("/account").text)[0]
        assert tenant.session("admin").delete(path).status_code == 404
        ok(person.delete(path))
    elif how == "password":
        new = NewPassword(email=person.email, password="another password")
        tenant.server.on_database(lambda db: operator.reset_password(db, new))
    elif how == "membership":
        [member] = tenant.as_admin(members.listed)
        tenant.as_admin(members.remove, member.id)
    else:
        ok(app.http.post("/revoke", data={"client_id": app.id, "token": tokens[how]}))
    assert not works(tenant, tokens)


def test_the_browser_goes_back_only_to_the_registered_address(tenant):
    app, person = App(tenant), tenant.session("admin")
    assert consent(person, app.url(), "deny") == {"error": "access_denied", "state": "s"}
    page = app.http.get(app.url()).headers["Location"]
    assert person.post(page.replace("callback", "other"), data={"answer": "allow"}).status_code == 422
    for uri in ("javascript:alert(1)", "http://example.com/callback"):
        assert (
            ok(app.http.post("/register", json={"redirect_uris": [uri]}), 400)["error"]
            == "invalid_redirect_uri"
        )
    elsewhere = app.http.get(app.url(resource="https://example.com/mcp")).headers["Location"]
    assert query_of(elsewhere)["error"] == "invalid_target"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_a_loopback_address_may_use_any_port(tenant, host):
    app, person, now = (
        App(tenant, f"http://{host}/callback"),
        tenant.session("viewer"),
        f"http://{host}:50123",
    )
    page = app.http.get(app.url(redirect_uri=f"{now}/callback")).headers["Location"]
    back = person.post(page, data={"answer": "allow"}).headers["HX-Redirect"]
    assert back.startswith(f"{now}/callback?")
    code = query_of(back)["code"]
    assert app.token(code=code, redirect_uri=f"http://{host}:1/callback").status_code == 400
    assert works(tenant, ok(app.token(code=code, redirect_uri=f"{now}/callback")))
    for other in (f"{now}/other", f"{now}@example.com/callback", "http://127.0.0.2:1/callback"):
        assert app.http.get(app.url(redirect_uri=other)).status_code == 400
        edited = query_of(page) | {"redirect_uri": other}
        assert person.post("/consent", params=edited, data={"answer": "allow"}).status_code == 422


@pytest.mark.parametrize("asked", ["http://127.0.0.1:33418", "http://127.0.0.1:33418/", "http://127.0.0.1:5"])
def test_an_address_without_a_path(tenant, asked):
    app = App(tenant, "http://127.0.0.1:33418")
    code = consent(tenant.session("viewer"), app.url(redirect_uri=asked))["code"]
    assert works(tenant, ok(app.token(code=code, redirect_uri=asked)))


def test_any_other_address_keeps_its_port(tenant):
    app = App(tenant, "https://app.example/callback")
    assert app.http.get(app.url(redirect_uri="https://app.example:8443/callback")).status_code == 400


@pytest.mark.parametrize(
    ("registered", "asked", "granted"),
    [
        (None, "evals:read offline_access", "evals:read"),
        ("evals:read offline_access", "offline_access", "evals:read"),
        ("offline_access", None, "evals:read traces:read logs:read"),
    ],
)
def test_offline_access_may_be_asked_for_and_widens_nothing(tenant, registered, asked, granted):
    app = App(tenant, scope=registered)
    tokens = app.connect(tenant.session("viewer"), asked)
    for scope in (f"{granted} offline_access", "offline_access", ""):
        assert tokens["scope"] == granted and works(tenant, tokens)
        tokens = ok(app.token("refresh_token", refresh_token=tokens["refresh_token"], scope=scope))
    assert tokens["scope"] == granted
