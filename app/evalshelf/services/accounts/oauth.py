"""What OAuth stores. The MCP SDK speaks the protocol, and checks PKCE and client secrets."""

import secrets
from typing import Any, NamedTuple
from urllib.parse import urlencode

from evalshelf.contracts.base import moment
from evalshelf.contracts.errors import Invalid, NotFound
from evalshelf.contracts.oauth import ConnectedApp, ConsentRequest, TokenKind
from evalshelf.contracts.validation import clean
from evalshelf.rules.common import redirects
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY, SECOND
from evalshelf.rules.common.wording import printable, shorten
from evalshelf.services.common.callers import hashed, person_id
from evalshelf.store import oauth
from evalshelf.store.database import Database, Tx
from evalshelf.store.oauth import ClientValues, Token, TokenValues

LIFETIMES: dict[TokenKind, int] = {"code": 300 * SECOND, "access": 3600 * SECOND, "refresh": 30 * DAY}
# Anyone may register, so clients that nobody has approved give way to newer ones.
_UNUSED_CLIENTS = 1_000


class Issued(NamedTuple):
    access: str
    refresh: str


async def register(db: Database, registration: dict[str, Any]) -> None:
    name = shorten(printable(registration.get("client_name") or "An unnamed app"), 80)
    values = ClientValues(registration["client_id"], name, registration, db.now())
    async with db.write() as tx:
        await oauth.add_client(tx, values, _UNUSED_CLIENTS)


async def registration(db: Database, client_id: str) -> dict[str, Any] | None:
    async with db.read() as tx:
        row = await oauth.client(tx, clean(client_id))
    return row.registration if row else None


async def asker(db: Database, request: ConsentRequest) -> str:
    """The client's name. The request came through the browser, so it is checked again."""
    async with db.read() as tx:
        row = await oauth.client(tx, request.client_id)
    if row is None or not redirects.is_among(request.redirect_uri, row.registration["redirect_uris"]):
        raise Invalid("This request is not from a registered app. Connect again from the app.")
    return row.name


async def answer(db: Database, caller: Caller, request: ConsentRequest, allow: bool) -> str:
    """Where the browser goes next."""
    caller.require("person")
    await asker(db, request)
    reply = {"error": "access_denied"}
    if allow:
        async with db.write() as tx:
            grant = await oauth.add_grant(tx, person_id(caller), caller.tenant_id, request, db.now())
            reply = {"code": await _issue(tx, db.now(), grant.id, "code", list(request.scopes))}
    reply |= {} if request.state is None else {"state": request.state}
    return f"{request.redirect_uri}{'&' if '?' in request.redirect_uri else '?'}{urlencode(reply)}"


async def find(db: Database, secret: str, kind: TokenKind) -> Token | None:
    async with db.read() as tx:
        return await oauth.token(tx, hashed(secret), kind, db.now())


async def exchange(db: Database, secret: str, kind: TokenKind, scopes: list[str]) -> Issued | None:
    """A code or refresh token works once. A second use ends the grant, since one user of it is a thief."""
    async with db.write() as tx:
        if (token := await oauth.token(tx, hashed(secret), kind, db.now())) is None:
            return None
        if not await oauth.spend(tx, hashed(secret)):
            await oauth.end_grant(tx, token.grant_id)
            return None
        access = await _issue(tx, db.now(), token.grant_id, "access", scopes)
        return Issued(access, await _issue(tx, db.now(), token.grant_id, "refresh", list(token.scopes)))


async def revoke(db: Database, secret: str, kind: TokenKind) -> None:
    async with db.write() as tx:
        if token := await oauth.token(tx, hashed(secret), kind, db.now()):
            await oauth.end_grant(tx, token.grant_id)


async def connected(db: Database, caller: Caller) -> list[ConnectedApp]:
    """The caller's own, in every tenant."""
    async with db.read() as tx:
        rows = await oauth.grants_of(tx, person_id(caller))
    return [ConnectedApp(**row._asdict() | {"created_at": moment(row.created_at)}) for row in rows]


async def disconnect(db: Database, caller: Caller, grant_id: int) -> None:
    if grant_id not in [app.id for app in await connected(db, caller)]:
        raise NotFound("You have no such connected app.")
    async with db.write() as tx:
        await oauth.end_grant(tx, grant_id)


async def _issue(tx: Tx, now: int, grant_id: int, kind: TokenKind, scopes: list[str]) -> str:
    secret = f"eso_{secrets.token_hex(24)}"
    await oauth.add_token(tx, TokenValues(hashed(secret), grant_id, kind, scopes, now + LIFETIMES[kind]), now)
    return secret
