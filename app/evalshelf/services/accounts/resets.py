"""Links with which a member who has lost their password sets a new one."""

from evalshelf.contracts.accounts import ChosenPassword, Member
from evalshelf.contracts.errors import Forbidden
from evalshelf.contracts.sign_in import WaysIn
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts import credentials, members, one_time, passwords
from evalshelf.store import accounts
from evalshelf.store.account_links import Link, LinkValues
from evalshelf.store.database import Database, Tx


def obstacle(member: Member, caller: Caller | None = None) -> str | None:
    """Whoever makes the link can use it, so it must open nothing that they do not have already."""
    if caller and member.id == caller.user_id:
        return "Change your own password on your account page."
    if member.is_linked:
        return f"{member.email} uses single sign-on, which a password would get round."
    if member.is_instance_admin or member.is_in_other_tenants:
        return f"{member.email} has access to other tenants, so only the operator can reset their password."
    return None


async def create(db: Database, caller: Caller, user_id: int, ways: WaysIn) -> tuple[str, str]:
    """The member's email, and the link's path."""
    async with members.managing(db, caller) as tx:
        passwords.check_allowed(ways)
        member = await members.find(tx, caller, user_id, ways)
        if reason := obstacle(member, caller):
            raise Forbidden(reason)
        values = LinkValues("reset", member.email, caller.tenant_id, maker_id=caller.user_id)
        return member.email, await one_time.make(tx, db.now(), values)


async def offered(db: Database, token: str, ways: WaysIn) -> str:
    """Whose password it sets."""
    async with db.read() as tx:
        return (await _member(tx, await one_time.find(tx, db.now(), "reset", token), ways)).email


async def use(db: Database, token: str, new: ChosenPassword, ways: WaysIn) -> str:
    """Returns a session's token."""
    password_hash = await passwords.hash_of(new.password)
    async with db.write() as tx:
        member = await _member(tx, await one_time.spend(tx, db.now(), "reset", token), ways)
        user = await accounts.user_with_id(tx, member.id)
        await credentials.hand_over(tx, user, password_hash)
        return await credentials.begin_session(tx, user, db.now())


async def _member(tx: Tx, link: Link, ways: WaysIn) -> Member:
    """What held when the link was made must still hold."""
    passwords.check_allowed(ways)
    [member] = [one for one in await members.of_tenant(tx, link.tenant_id, ways) if one.email == link.email]
    if reason := obstacle(member):
        raise Forbidden(reason)
    return member
