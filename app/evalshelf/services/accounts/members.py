"""The people in a tenant."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalshelf.contracts.accounts import Member, NewMember, RoleChange
from evalshelf.contracts.errors import Conflict, Forbidden, Invalid, NotFound
from evalshelf.contracts.roles import Role
from evalshelf.contracts.sign_in import PASSWORDS_ONLY, WaysIn
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts import credentials, passwords
from evalshelf.services.accounts.credentials import NO_PASSWORD
from evalshelf.store import account_links, accounts, identities, oauth
from evalshelf.store.database import Database, Tx, lock_installation
from evalshelf.store.tables import UserRow


async def listed(db: Database, caller: Caller, ways: WaysIn = PASSWORDS_ONLY) -> list[Member]:
    caller.require("person")
    async with db.read() as tx:
        return await of_tenant(tx, caller.tenant_id, ways)


async def id_of(db: Database, caller: Caller, email: str) -> int:
    for member in await listed(db, caller):
        if member.email == email:
            return member.id
    raise NotFound(f"{email} is not a member of {caller.tenant}.")


async def of_tenant(tx: Tx, tenant_id: int, ways: WaysIn) -> list[Member]:
    found = await accounts.members(tx, tenant_id)
    linked = await identities.linked(tx, ways.issuer, *(member.id for member in found))
    return [member.model_copy(update={"is_linked": member.id in linked}) for member in found]


@asynccontextmanager
async def managing(db: Database, caller: Caller) -> AsyncIterator[Tx]:
    """A write by an admin who still is one, so that nothing is left by a request that raced their removal."""
    caller.require("admin")
    async with db.write() as tx:
        await lock_installation(tx)
        if caller.user_id and not caller.may("instance_admin"):
            roles = await accounts.roles_of(tx, caller.user_id)
            if roles.get(caller.tenant_id) != "admin":
                raise Forbidden(f"You are no longer an admin of {caller.tenant}.")
        yield tx


async def add(db: Database, caller: Caller, new: NewMember, ways: WaysIn = PASSWORDS_ONLY) -> bool:
    """False if the person had an account already. It keeps its password, which is not this admin's to set."""
    caller.require("admin")
    password_hash = await passwords.hash_of(new.password) if new.password else NO_PASSWORD
    async with managing(db, caller) as tx:
        user = existing = await account_in_use(tx, new.email, ways)
        if user is None:
            if not (new.password or ways.provider):
                raise Invalid.at("password", "is required for someone who has no account yet")
            user = await open_account(tx, new.email, new.full_name, password_hash)
        await check_is_outside(tx, caller, user)
        await join(tx, caller.tenant_id, user, new.role)
    return existing is None


async def account_in_use(tx: Tx, email: str, ways: WaysIn) -> UserRow | None:
    """Not that of someone who has left, unless the provider still knows them."""
    user = await accounts.user_with_email(tx, email)
    if (
        user
        and await credentials.has_left(tx, user)
        and not await identities.linked(tx, ways.issuer, user.id)
    ):
        return None
    return user


async def open_account(tx: Tx, email: str, full_name: str, password_hash: str) -> UserRow:
    """One that was left begins anew."""
    if (user := await accounts.user_with_email(tx, email)) is None:
        return await accounts.add_user(tx, email, full_name, password_hash)
    await credentials.hand_over(tx, user, password_hash)
    await accounts.change_user(tx, user.id, full_name=full_name)
    return user


async def check_is_outside(tx: Tx, caller: Caller, user: UserRow) -> None:
    if caller.tenant_id in await accounts.roles_of(tx, user.id):
        raise Conflict(f"{user.email} is already a member of {caller.tenant}.")


async def join(tx: Tx, tenant_id: int, user: UserRow, role: Role) -> None:
    await accounts.set_role(tx, tenant_id, user.id, role)
    await account_links.end(tx, kind="invitation", email=user.email, tenant_id=tenant_id)
    # It would now open this tenant to the admin of another.
    await account_links.end(tx, kind="reset", email=user.email)


async def change_role(db: Database, caller: Caller, user_id: int, change: RoleChange) -> None:
    async with managing(db, caller) as tx:
        if change.role == "admin":
            await find(tx, caller, user_id)
        else:
            await _step_down(tx, caller, user_id)
        await accounts.set_role(tx, caller.tenant_id, user_id, change.role)


async def remove(db: Database, caller: Caller, user_id: int) -> None:
    async with managing(db, caller) as tx:
        await _step_down(tx, caller, user_id)
        user = await accounts.user_with_id(tx, user_id)
        await accounts.remove_member(tx, caller.tenant_id, user_id)
        await oauth.end_grants_of(tx, user_id=user_id, tenant_id=caller.tenant_id)
        if await credentials.has_left(tx, user):
            await credentials.replace_password(tx, user, NO_PASSWORD)


async def find(tx: Tx, caller: Caller, user_id: int, ways: WaysIn = PASSWORDS_ONLY) -> Member:
    return _among(await of_tenant(tx, caller.tenant_id, ways), caller, user_id)


def _among(everyone: list[Member], caller: Caller, user_id: int) -> Member:
    for member in everyone:
        if member.id == user_id:
            return member
    raise NotFound(f"There is no such member in {caller.tenant}.")


async def _step_down(tx: Tx, caller: Caller, user_id: int) -> None:
    """The links that an admin has made end with that role."""
    everyone = await accounts.members(tx, caller.tenant_id)
    if _among(everyone, caller, user_id).is_instance_admin:
        raise Conflict("An instance admin is an admin of every tenant, until the operator changes that.")
    if [one.id for one in everyone if one.role == "admin"] == [user_id]:
        raise Conflict("This is the tenant's only admin. Make someone else an admin first.")
    await account_links.end(tx, maker_id=user_id, tenant_id=caller.tenant_id)
