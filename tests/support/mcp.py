"""MCP and OAuth by plain HTTP, for tests that look at single steps."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

from tests.support.api import ok

CALLBACK = "http://127.0.0.1:1/callback"
VERIFIER = "v" * 64
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def rpc(client, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post("/mcp", json=message, headers={"Accept": "application/json, text/event-stream"})


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def consent(person, authorize_url, answer="allow"):
    """The values that the browser takes back to the app."""
    page = person.get(authorize_url).headers["Location"]
    assert "Connect" in person.get(page).text
    return query_of(person.post(page, data={"answer": answer}).headers["HX-Redirect"])


class App:
    def __init__(self, tenant, callback=CALLBACK, name="Editor", scope=None):
        self.http, self.callback = tenant.client(), callback
        metadata = {"client_name": name, "redirect_uris": [callback], "token_endpoint_auth_method": "none"}
        self.id = ok(self.http.post("/register", json=metadata | {"scope": scope}), 201)["client_id"]

    def url(self, **query):
        asked = {"client_id": self.id, "response_type": "code", "code_challenge": CHALLENGE, "state": "s"}
        given = {name: value for name, value in query.items() if value}
        return str(self.http.build_request("GET", "/authorize", params=asked | given).url)

    def token(self, grant_type="authorization_code", **form):
        given = {"grant_type": grant_type, "client_id": self.id, "code_verifier": VERIFIER}
        return self.http.post("/token", data=given | form)

    def connect(self, person, scope=None):
        return ok(self.token(code=consent(person, self.url(scope=scope))["code"]))
