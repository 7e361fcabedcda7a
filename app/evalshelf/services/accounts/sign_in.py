"""Signing in with a password or the operator's link, and out."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalshelf.contracts.accounts import Credentials
from evalshelf.contracts.errors import RateLimited, Unauthorized
from evalshelf.contracts.sign_in import WaysIn
from evalshelf.rules.common.windows import SECOND
from evalshelf.services.accounts import credentials, one_time, passwords
from evalshelf.services.accounts.operator import user_named
from evalshelf.services.common.callers import hashed
from evalshelf.store import accounts, sessions
from evalshelf.store.database import Database, Tx, lock_installation
from evalshelf.store.tables import UserRow

THROTTLE_SECONDS = RateLimited.retry_after
# One address is stopped early, so that a stranger cannot easily lock a person out.
_TRIES_AT_ACCOUNT_FROM_ADDRESS, _TRIES_AT_ACCOUNT, _TRIES_FROM_ADDRESS = 5, 30, 100
_NO_MATCH = "That email and password do not match."


async def sign_in(db: Database, given: Credentials, address: str, ways: WaysIn) -> str:
    """Returns the session's token."""
    async with checked(db, given, address, ways) as (tx, user):
        return await credentials.begin_session(tx, user, db.now())


@asynccontextmanager
async def checked(
    db: Database, given: Credentials, address: str, ways: WaysIn
) -> AsyncIterator[tuple[Tx, UserRow]]:
    """A write during which this is the person's password."""
    passwords.check_allowed(ways)
    async with db.write() as tx:
        await _count_attempt(tx, db.now(), given.email, address)
        user = await accounts.user_with_email(tx, given.email)
    if not await passwords.matches(given.password, user.password_hash if user else None) or user is None:
        raise Unauthorized(_NO_MATCH)
    async with db.write() as tx:
        await lock_installation(tx)
        if (await accounts.user_with_id(tx, user.id)).password_hash != user.password_hash:
            raise Unauthorized(_NO_MATCH)
        await sessions.forget_attempts(tx, given.email)
        yield tx, user


async def _count_attempt(tx: Tx, now: int, email: str, address: str) -> None:
    """Before the check, so that guesses sent side by side count too."""
    await lock_installation(tx)
    recent = await sessions.attempts_since(tx, now - THROTTLE_SECONDS * SECOND)
    addresses = [attempt.address for attempt in recent if attempt.email == email]
    if (
        addresses.count(address) >= _TRIES_AT_ACCOUNT_FROM_ADDRESS
        or len(addresses) >= _TRIES_AT_ACCOUNT
        or sum(attempt.address == address for attempt in recent) >= _TRIES_FROM_ADDRESS
    ):
        raise RateLimited(f"Too many failed sign-ins. Try again in {THROTTLE_SECONDS // 60} minutes.")
    await sessions.add_attempt(tx, email, address, now)


async def offered(db: Database, token: str) -> str:
    """Whom the link signs in."""
    async with db.read() as tx:
        return (await one_time.find(tx, db.now(), "sign_in", token)).email


async def with_link(db: Database, token: str) -> str:
    """Returns the session's token."""
    async with db.write() as tx:
        link = await one_time.spend(tx, db.now(), "sign_in", token)
        return await credentials.begin_session(tx, await user_named(tx, link.email), db.now())


async def email_of(db: Database, session: str) -> str | None:
    """Of whoever is signed in, for the pages that need nobody to be."""
    async with db.read() as tx:
        user = await sessions.user_of(tx, hashed(session), db.now())
    return user.email if user else None


async def sign_out(db: Database, token: str) -> None:
    async with db.write() as tx:
        await sessions.end(tx, hashed(token))
