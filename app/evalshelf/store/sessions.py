"""Browser sessions, the first-start link and sign-in attempts."""

from typing import cast

from sqlalchemy import select

from evalshelf.store import sql
from evalshelf.store.accounts import users
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.tables import LoginAttemptRow, SessionRow, SetupLinkRow, UserRow, table

sessions, links, attempts = table(SessionRow), table(SetupLinkRow), table(LoginAttemptRow)
_USER = Query(
    select(users)
    .join(sessions)
    .where(sessions.c.token_hash == given("token_hash"), sessions.c.expires_at > given("now"))
)


async def add(tx: Tx, token_hash: str, user_id: int, now: int, expires_at: int) -> None:
    await tx.execute(sessions.delete().where(sessions.c.expires_at < now))
    await sql.add(tx, sessions, token_hash=token_hash, user_id=user_id, expires_at=expires_at)


async def user_of(tx: Tx, token_hash: str, now: int) -> UserRow | None:
    return cast(UserRow | None, await _USER.first(tx, token_hash=token_hash, now=now))


async def end(tx: Tx, token_hash: str) -> None:
    await tx.execute(sessions.delete().where(sessions.c.token_hash == token_hash))


async def end_all(tx: Tx, user_id: int, but: str) -> None:
    await tx.execute(sessions.delete().where(sessions.c.user_id == user_id, sessions.c.token_hash != but))


async def count_of(tx: Tx, user_id: int, now: int, but: str) -> int:
    c = sessions.c
    return await sql.count(
        tx, sessions.select().where(c.user_id == user_id, c.expires_at > now, c.token_hash != but)
    )


async def replace_link(tx: Tx, token_hash: str, lands_in: str) -> None:
    await tx.execute(links.delete())
    await sql.add(tx, links, token_hash=token_hash, lands_in=lands_in)


async def link_lands_in(tx: Tx, token_hash: str) -> str | None:
    return cast(str | None, await tx.scalar(select(links.c.lands_in).where(links.c.token_hash == token_hash)))


async def attempts_since(tx: Tx, since: int) -> list[LoginAttemptRow]:
    await tx.execute(attempts.delete().where(attempts.c.created_at < since))
    return await sql.every(tx, attempts.select())


async def add_attempt(tx: Tx, email: str, address: str, now: int) -> None:
    await sql.add(tx, attempts, email=email, address=address, created_at=now)


async def forget_attempts(tx: Tx, email: str) -> None:
    await tx.execute(attempts.delete().where(attempts.c.email == email))
