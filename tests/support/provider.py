"""A real OpenID Connect provider on loopback: oidc-provider-mock, made to check PKCE and the secret."""

import logging
import secrets
import threading
from operator import attrgetter

import flask
import httpx2
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from oidc_provider_mock import _app
from werkzeug.serving import make_server

DOMAIN = "staff.example"


class _Tokens(_app.OpenIDCode):
    """The mock is written for Authlib before 1.10, which asks for keys and claims in these ways."""

    def resolve_client_private_key(self, client):
        return self.get_jwt_config(None)["key"]

    def get_client_claims(self, client):
        return {"iss": self.get_jwt_config(None)["iss"]}

    def get_compatible_claims(self, request):
        """A person's `forged` claims stand over the right ones."""
        return super().get_compatible_claims(request) | request.user.claims.get("forged", {})

    def generate_user_info(self, user, scope):
        """A person's token can be `thin`, as Okta's are."""
        return {"sub": user.sub} if user.claims.get("thin") else super().generate_user_info(user, scope)


_app.OpenIDCode = _Tokens
for name in ("redirect_uri", "data"):
    setattr(FlaskOAuth2Request, name, property(attrgetter(f"payload.{name}")))


def address(domain=DOMAIN):
    return f"p-{secrets.token_hex(3)}@{domain}"


class Provider:
    def __enter__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        app = _app.app(require_nonce=True)
        app.before_request(self._check)
        self._challenges, self._http = set(), make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def _check(self):
        request = flask.request
        if request.args.get("code_challenge_method") == "S256":
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            if request.authorization.password != "client-secret":
                return {"error": "invalid_client"}, 401
            if create_s256_code_challenge(request.form["code_verifier"]) not in self._challenges:
                return {"error": "invalid_grant"}, 400
        return None

    def settings(self, **more):
        client = {"oidc_issuer": self.url, "oidc_client_id": "shelf", "oidc_client_secret": "client-secret"}
        domains = {"oidc_domains": f"{DOMAIN.upper()}, other.example", "oidc_default_tenant": "staff"}
        return client | domains | {"oidc_default_role": "member"} | more

    def person(self, email, subject=None, **claims):
        """Returns the subject. A claim that is None is left out."""
        subject = subject or secrets.token_hex(4)
        given = {"email": email, "email_verified": True} | claims
        known = {name: value for name, value in given.items() if value is not None}
        httpx2.put(
            f"{self.url}/users/{subject}", json=known, trust_env=False, verify=False
        ).raise_for_status()
        return subject

    def way_back(self, browser, subject, **query):
        """Where the provider sends a browser that has signed in there."""
        there = browser.get("/login/oidc", params=query).headers["Location"]
        return browser.post(there, data={"sub": subject}).headers["Location"]

    def sign_in(self, browser, subject, **query):
        return browser.get(self.way_back(browser, subject, **query))
