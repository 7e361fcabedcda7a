"""The link at which the first person signs up."""

import secrets

from evalshelf.contracts.accounts import FirstPerson, FirstUser
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.roles import DEFAULT
from evalshelf.services.accounts import credentials, members, passwords
from evalshelf.services.accounts.credentials import NO_PASSWORD
from evalshelf.services.accounts.operator import tenant_named
from evalshelf.services.common.callers import hashed
from evalshelf.store import accounts, sessions
from evalshelf.store.database import Database, Tx, lock_installation


async def awaits_first_user(db: Database) -> bool:
    async with db.read() as tx:
        return not await accounts.any_user(tx)


async def new_link(db: Database, lands_in: str) -> str | None:
    """The link's token, which ends any earlier one; None once it is set up."""
    async with db.write() as tx:
        await lock_installation(tx)
        if await accounts.is_set_up(tx):
            return None
        token = secrets.token_urlsafe(24)
        await sessions.replace_link(tx, hashed(token), lands_in)
        return token


async def check_link(db: Database, token: str) -> None:
    async with db.read() as tx:
        await _lands_in(tx, token)


async def complete(db: Database, token: str, person: FirstUser | FirstPerson) -> tuple[str, str]:
    """Returns a session's token, and the dataset to show first."""
    await check_link(db, token)
    password_hash = await passwords.hash_of(person.password) if isinstance(person, FirstUser) else NO_PASSWORD
    async with db.write() as tx:
        await lock_installation(tx)
        dataset = await _lands_in(tx, token)
        user = await members.open_account(tx, person.email, person.full_name, password_hash)
        await accounts.change_user(tx, user.id, is_instance_admin=True, has_walked_in=False)
        await members.join(tx, (await tenant_named(tx, DEFAULT)).id, user, "admin")
        return await credentials.begin_session(tx, user, db.now()), dataset


async def _lands_in(tx: Tx, token: str) -> str:
    if await accounts.is_set_up(tx):
        raise NotFound("This set-up link has been used. Sign in instead.")
    if (dataset := await sessions.link_lands_in(tx, hashed(token))) is None:
        raise NotFound(
            "This set-up link is not valid. Use the one that the server printed at its last start."
        )
    return dataset
