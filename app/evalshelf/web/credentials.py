"""Identifies the caller of every route, before its body is read."""

import hmac
from typing import Any, cast
from urllib.parse import urlsplit

from litestar.connection import ASGIConnection
from litestar.datastructures import Cookie
from litestar.handlers import BaseRouteHandler

from evalshelf.contracts.errors import Forbidden, Unauthorized
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts.credentials import SESSION_DAYS
from evalshelf.services.common import callers
from evalshelf.services.common.callers import Place

SESSION_COOKIE, CSRF_COOKIE = "evalshelf_session", "evalshelf_csrf"
# For a route's `needs`, which is otherwise the permissions that it requires.
PUBLIC = None
Connection = ASGIConnection[Any, Any, Any, Any]


async def guard(connection: Connection, handler: BaseRouteHandler) -> None:
    """A route that does not declare its `needs` fails, rather than being open."""
    method = connection.scope.get("method")
    if method == "OPTIONS":
        return
    writes = method not in ("GET", "HEAD")
    if not handler.opt.get("always"):
        cast(Any, connection.scope)["ticket"].enter(writes)
    if (needs := handler.opt["needs"]) is PUBLIC:
        if writes and not handler.opt.get("any_site"):
            _check_same_site(connection)
        return
    caller = connection.scope["auth"] = await _identify(connection, writes)
    caller.require(*needs)


def bearer_of(connection: Connection) -> str | None:
    return bearer_in(connection.headers.get("authorization", ""))


def bearer_in(authorization: str) -> str | None:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def session_cookies(connection: Connection, token: str | None) -> list[Cookie]:
    """None signs out. The page's script reads the second cookie, and sends it back as a header."""
    max_age, secure = SESSION_DAYS * 86_400 if token else 0, connection.scope["scheme"] == "https"
    return [
        Cookie(SESSION_COOKIE, value=token, httponly=True, max_age=max_age, secure=secure),
        Cookie(CSRF_COOKIE, value=token and _csrf_token(token), max_age=max_age, secure=secure),
    ]


async def _identify(connection: Connection, writes: bool) -> Caller:
    headers, query, db = connection.headers, connection.query_params, connection.app.state.db
    place = Place(*(headers.get(f"x-{name}-id") or query.get(name) or None for name in Place._fields))
    if (secret := bearer_of(connection)) is not None:
        return await callers.with_key(db, secret, place)
    if not (token := connection.cookies.get(SESSION_COOKIE)):
        raise Unauthorized("Sign in, or send an API key as 'Authorization: Bearer KEY'.")
    caller = await callers.with_session(db, token, place)
    if writes and not hmac.compare_digest(
        headers.get("x-csrf-token", "").encode(), _csrf_token(token).encode()
    ):
        raise Forbidden("The request lacks a valid CSRF token. Reload the page and try again.")
    return caller


def _csrf_token(session_token: str) -> str:
    return hmac.digest(session_token.encode(), b"csrf", "sha256").hex()


def _check_same_site(connection: Connection) -> None:
    """Signing in has no session to tie a token to, so the browser's own word on the origin stands in."""
    headers = connection.headers
    if site := headers.get("sec-fetch-site"):
        foreign = site not in ("same-origin", "none")
    else:
        foreign = "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    if foreign:
        raise Forbidden("This form was sent from another site.")
