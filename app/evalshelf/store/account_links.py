"""One-time links: invitations, password resets and the operator's sign-ins."""

from typing import Any, NamedTuple

from sqlalchemy import select

from evalshelf.contracts.accounts import LinkKind
from evalshelf.contracts.roles import Role
from evalshelf.store import sql
from evalshelf.store.accounts import tenants, users
from evalshelf.store.database import Tx
from evalshelf.store.tables import AccountLinkRow, table

links = table(AccountLinkRow)


class LinkValues(NamedTuple):
    kind: LinkKind
    email: str
    tenant_id: int | None = None
    role: Role | None = None
    maker_id: int | None = None


class Link(NamedTuple):
    """A sign-in has no tenant, and only an invitation a role."""

    id: int
    email: str
    tenant_id: int
    role: Role
    expires_at: int
    tenant: str
    # None for the operator.
    maker: str | None


async def add(tx: Tx, values: LinkValues, token_hash: str, now: int, expires_at: int) -> None:
    """In place of an earlier one for the same purpose."""
    await tx.execute(links.delete().where(links.c.expires_at <= now))
    await end(tx, kind=values.kind, email=values.email, tenant_id=values.tenant_id)
    await sql.add(tx, links, values, token_hash=token_hash, expires_at=expires_at)


async def open_ones(tx: Tx, now: int, kind: LinkKind, **same: Any) -> list[Link]:
    query = (
        select(*(links.c[name] for name in Link._fields[:-2]), tenants.c.name, users.c.email)
        .select_from(links.outerjoin(tenants).outerjoin(users))
        .where(links.c.kind == kind, links.c.expires_at > now)
        .where(*(links.c[name] == value for name, value in same.items()))
    )
    return list(map(Link._make, await sql.every(tx, query.order_by(links.c.id))))


async def end(tx: Tx, **same: Any) -> bool:
    """Whether there was any."""
    return (await tx.execute(links.delete().filter_by(**same))).rowcount > 0
