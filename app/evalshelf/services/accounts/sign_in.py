"""Browser sessions, and the link at which the first person signs up."""

import secrets

from evalshelf.contracts.accounts import Credentials, FirstUser
from evalshelf.contracts.errors import NotFound, RateLimited, Unauthorized
from evalshelf.contracts.roles import DEFAULT
from evalshelf.rules.common.windows import DAY, SECOND
from evalshelf.services.accounts import passwords
from evalshelf.services.accounts.operator import tenant_named
from evalshelf.services.common.callers import hashed
from evalshelf.store import accounts, sessions
from evalshelf.store.database import Database, Tx, lock_installation

SESSION_DAYS = 14
THROTTLE_SECONDS = RateLimited.retry_after
# One address is stopped early, so that a stranger cannot easily lock a person out.
_TRIES_AT_ACCOUNT_FROM_ADDRESS, _TRIES_AT_ACCOUNT, _TRIES_FROM_ADDRESS = 5, 30, 100


async def sign_in(db: Database, given: Credentials, address: str) -> str:
    """Returns the session's token."""
    async with db.write() as tx:
        await lock_installation(tx)
        recent = await sessions.attempts_since(tx, db.now() - THROTTLE_SECONDS * SECOND)
        addresses = [attempt.address for attempt in recent if attempt.email == given.email]
        if (
            addresses.count(address) >= _TRIES_AT_ACCOUNT_FROM_ADDRESS
            or len(addresses) >= _TRIES_AT_ACCOUNT
            or sum(attempt.address == address for attempt in recent) >= _TRIES_FROM_ADDRESS
        ):
            raise RateLimited(f"Too many failed sign-ins. Try again in {THROTTLE_SECONDS // 60} minutes.")
        # Counted before the check, so that guesses sent side by side count too.
        await sessions.add_attempt(tx, given.email, address, db.now())
        user = await accounts.user_with_email(tx, given.email)
    if not await passwords.matches(given.password, user.password_hash if user else None) or user is None:
        raise Unauthorized("That email and password do not match.")
    async with db.write() as tx:
        await sessions.forget_attempts(tx, given.email)
        return await _begin(tx, user.id, db.now())


async def sign_out(db: Database, token: str) -> None:
    async with db.write() as tx:
        await sessions.end(tx, hashed(token))


async def awaits_first_user(db: Database) -> bool:
    async with db.read() as tx:
        return not await accounts.any_user(tx)


async def new_setup_link(db: Database, lands_in: str) -> str | None:
    """The link's token, which ends any earlier one; None once there is a user."""
    async with db.write() as tx:
        await lock_installation(tx)
        if await accounts.any_user(tx):
            return None
        token = secrets.token_urlsafe(24)
        await sessions.replace_link(tx, hashed(token), lands_in)
        return token


async def check_setup_link(db: Database, token: str) -> None:
    async with db.read() as tx:
        await _lands_in(tx, token)


async def complete_setup(db: Database, token: str, person: FirstUser) -> tuple[str, str]:
    """Returns a session's token, and the dataset to show first."""
    await check_setup_link(db, token)
    password_hash = await passwords.hash_of(person.password)
    async with db.write() as tx:
        await lock_installation(tx)
        dataset = await _lands_in(tx, token)
        user = await accounts.add_user(tx, person.email, person.full_name, password_hash, instance_admin=True)
        await accounts.set_role(tx, (await tenant_named(tx, DEFAULT)).id, user.id, "admin")
        return await _begin(tx, user.id, db.now()), dataset


async def _lands_in(tx: Tx, token: str) -> str:
    if await accounts.any_user(tx):
        raise NotFound("This set-up link has been used. Sign in instead.")
    if (dataset := await sessions.link_lands_in(tx, hashed(token))) is None:
        raise NotFound(
            "This set-up link is not valid. Use the one that the server printed at its last start."
        )
    return dataset


async def _begin(tx: Tx, user_id: int, now: int) -> str:
    token = secrets.token_urlsafe(32)
    await sessions.add(tx, hashed(token), user_id, now, now + SESSION_DAYS * DAY)
    return token
