"""Joining a tenant by a one-time link."""

from evalshelf.contracts.accounts import Invitation, NewAccount, NewInvitation
from evalshelf.contracts.base import moment
from evalshelf.contracts.errors import Forbidden, NotFound
from evalshelf.contracts.sign_in import WaysIn
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts import credentials, members, one_time, passwords
from evalshelf.services.common.callers import hashed
from evalshelf.store import account_links, accounts, sessions
from evalshelf.store.account_links import Link, LinkValues
from evalshelf.store.database import Database


async def create(db: Database, caller: Caller, new: NewInvitation) -> str:
    """The link's path. It ends an earlier invitation to that address."""
    async with members.managing(db, caller) as tx:
        if user := await accounts.user_with_email(tx, new.email):
            await members.check_is_outside(tx, caller, user)
        values = LinkValues("invitation", new.email, caller.tenant_id, new.role, caller.user_id)
        return await one_time.make(tx, db.now(), values)


async def listed(db: Database, caller: Caller) -> list[Invitation]:
    caller.require("admin")
    async with db.read() as tx:
        found = await account_links.open_ones(tx, db.now(), "invitation", tenant_id=caller.tenant_id)
    return list(map(_shown, found))


async def withdraw(db: Database, caller: Caller, invitation_id: int) -> None:
    async with members.managing(db, caller) as tx:
        if not await account_links.end(tx, id=invitation_id, kind="invitation", tenant_id=caller.tenant_id):
            raise NotFound(f"There is no such invitation to {caller.tenant}.")


async def offered(db: Database, token: str, ways: WaysIn) -> tuple[Invitation, bool]:
    """And whether its address has an account."""
    async with db.read() as tx:
        link = await one_time.find(tx, db.now(), "invitation", token)
        return _shown(link), await members.account_in_use(tx, link.email, ways) is not None


async def accept(db: Database, token: str, session: str) -> None:
    """As the account's owner, signed in."""
    async with db.write() as tx:
        link = await one_time.spend(tx, db.now(), "invitation", token)
        user = await sessions.user_of(tx, hashed(session), db.now())
        if user is None or user.email != link.email:
            raise Forbidden(f"Sign in as {link.email} to accept this invitation.")
        await members.join(tx, link.tenant_id, user, link.role)


async def accept_as_new(db: Database, token: str, new: NewAccount, ways: WaysIn) -> str:
    """Returns a session's token."""
    passwords.check_allowed(ways)
    password_hash = await passwords.hash_of(new.password)
    async with db.write() as tx:
        link = await one_time.spend(tx, db.now(), "invitation", token)
        if await members.account_in_use(tx, link.email, ways):
            raise Forbidden(f"{link.email} has an account. Sign in to accept this invitation.")
        user = await members.open_account(tx, link.email, new.full_name, password_hash)
        await members.join(tx, link.tenant_id, user, link.role)
        return await credentials.begin_session(tx, user, db.now())


def _shown(link: Link) -> Invitation:
    return Invitation(**link._asdict() | {"expires_at": moment(link.expires_at)})
