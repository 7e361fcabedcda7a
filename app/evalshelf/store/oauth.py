"""OAuth clients, grants and tokens."""

from typing import Any, NamedTuple, cast

from sqlalchemy import exists, select

from evalshelf.contracts.oauth import ConsentRequest, TokenKind
from evalshelf.contracts.roles import Scope
from evalshelf.store import sql
from evalshelf.store.accounts import tenants
from evalshelf.store.database import Tx
from evalshelf.store.tables import GrantRow, OAuthClientRow, TokenRow, table

clients, grants, tokens = table(OAuthClientRow), table(GrantRow), table(TokenRow)


class Token(NamedTuple):
    grant_id: int
    scopes: list[Scope]
    expires_at: int
    spent: bool
    client_id: str
    user_id: int
    tenant_id: int
    request: dict[str, Any]


class ClientValues(NamedTuple):
    id: str
    name: str
    # As the MCP SDK gives it.
    registration: dict[str, Any]
    created_at: int


class TokenValues(NamedTuple):
    token_hash: str
    grant_id: int
    kind: TokenKind
    scopes: list[str]
    expires_at: int


class Grant(NamedTuple):
    id: int
    name: str
    tenant: str
    scopes: list[Scope]
    created_at: int


async def add_client(tx: Tx, values: ClientValues, unused_kept: int) -> None:
    unused = select(clients.c.id).where(~exists().where(grants.c.client_id == clients.c.id))
    oldest = unused.order_by(clients.c.created_at.desc()).offset(unused_kept)
    await tx.execute(clients.delete().where(clients.c.id.in_(oldest)))
    await sql.add(tx, clients, values)


async def client(tx: Tx, client_id: str) -> OAuthClientRow | None:
    return cast(OAuthClientRow | None, await sql.first(tx, clients.select().where(clients.c.id == client_id)))


async def add_grant(tx: Tx, user_id: int, tenant_id: int, request: ConsentRequest, now: int) -> GrantRow:
    asked = {"client_id": request.client_id, "scopes": request.scopes, "request": request.model_dump()}
    row = await sql.add(tx, grants, user_id=user_id, tenant_id=tenant_id, created_at=now, **asked)
    return cast(GrantRow, row)


async def grants_of(tx: Tx, user_id: int) -> list[Grant]:
    query = select(grants.c.id, clients.c.name, tenants.c.name, grants.c.scopes, grants.c.created_at)
    query = query.select_from(grants.join(clients).join(tenants)).where(grants.c.user_id == user_id)
    return list(map(Grant._make, await sql.every(tx, query.order_by(grants.c.id))))


async def end_grant(tx: Tx, grant_id: int) -> None:
    await tx.execute(grants.delete().where(grants.c.id == grant_id))


async def end_grants_of(tx: Tx, **same: int) -> None:
    await tx.execute(grants.delete().filter_by(**same))


async def add_token(tx: Tx, values: TokenValues, now: int) -> None:
    await sql.add(tx, tokens, values, spent=False)
    await tx.execute(tokens.delete().where(tokens.c.expires_at < now))
    await tx.execute(grants.delete().where(~exists().where(tokens.c.grant_id == grants.c.id)))


async def token(tx: Tx, token_hash: str, kind: TokenKind, now: int) -> Token | None:
    columns = [(tokens if name in tokens.c else grants).c[name] for name in Token._fields]
    is_valid = tokens.c.token_hash == token_hash, tokens.c.kind == kind, tokens.c.expires_at > now
    row = await sql.first(tx, select(*columns).join_from(tokens, grants).where(*is_valid))
    return Token._make(row) if row else None


async def spend(tx: Tx, token_hash: str) -> bool:
    """False if it was spent before."""
    unspent = tokens.update().where(tokens.c.token_hash == token_hash, ~tokens.c.spent)
    return (await tx.execute(unspent.values(spent=True))).rowcount == 1
