"""Who an account is at an identity provider."""

from typing import cast

from sqlalchemy import select

from evalshelf.store import sql
from evalshelf.store.accounts import users
from evalshelf.store.database import Tx
from evalshelf.store.tables import IdentityRow, UserRow, table

identities = table(IdentityRow)


async def user_of(tx: Tx, issuer: str, subject: str) -> UserRow | None:
    query = select(users).join(identities).filter_by(issuer=issuer, subject=subject)
    return cast(UserRow | None, await sql.first(tx, query))


async def linked(tx: Tx, issuer: str | None, *user_ids: int) -> set[int]:
    """Those of them that are."""
    c = identities.c
    query = select(c.user_id).where(c.issuer == issuer, sql.among(tx, c.user_id, user_ids))
    return set(await sql.column(tx, query)) if issuer else set()


async def link(tx: Tx, issuer: str, subject: str, user_id: int) -> None:
    await sql.add(tx, identities, issuer=issuer, subject=subject, user_id=user_id)


async def unlink(tx: Tx, user_id: int) -> bool:
    """From every provider. Whether it was linked."""
    return (await tx.execute(identities.delete().filter_by(user_id=user_id))).rowcount > 0
