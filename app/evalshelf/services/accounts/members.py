"""The people in a tenant."""

from evalshelf.contracts.accounts import Member, NewMember, RoleChange
from evalshelf.contracts.errors import Conflict, Invalid, NotFound
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts import passwords
from evalshelf.store import accounts
from evalshelf.store.database import Database, Tx, lock_installation


async def listed(db: Database, caller: Caller) -> list[Member]:
    caller.require("person")
    async with db.read() as tx:
        return await accounts.members(tx, caller.tenant_id)


async def add(db: Database, caller: Caller, new: NewMember) -> bool:
    """False if the person had an account already. It keeps its password, which is not this admin's to set."""
    caller.require("admin")
    password_hash = await passwords.hash_of(new.password) if new.password else None
    async with db.write() as tx:
        user = existing = await accounts.user_with_email(tx, new.email)
        if user is None:
            if password_hash is None:
                raise Invalid.at("password", "is required for someone who has no account yet")
            user = await accounts.add_user(tx, new.email, new.full_name, password_hash, instance_admin=False)
        elif caller.tenant_id in await accounts.roles_of(tx, user.id):
            raise Conflict(f"{new.email} is already a member of {caller.tenant}.")
        await accounts.set_role(tx, caller.tenant_id, user.id, new.role)
    return existing is None


async def change_role(db: Database, caller: Caller, user_id: int, change: RoleChange) -> None:
    caller.require("admin")
    async with db.write() as tx:
        await _check(tx, caller, user_id, stays_admin=change.role == "admin")
        await accounts.set_role(tx, caller.tenant_id, user_id, change.role)


async def remove(db: Database, caller: Caller, user_id: int) -> None:
    caller.require("admin")
    async with db.write() as tx:
        await _check(tx, caller, user_id, stays_admin=False)
        await accounts.remove_member(tx, caller.tenant_id, user_id)


async def _check(tx: Tx, caller: Caller, user_id: int, stays_admin: bool) -> None:
    await lock_installation(tx)
    members = {member.id: member for member in await accounts.members(tx, caller.tenant_id)}
    if user_id not in members:
        raise NotFound(f"There is no such member in {caller.tenant}.")
    if stays_admin:
        return
    if members[user_id].is_instance_admin:
        raise Conflict("An instance admin is an admin of every tenant.")
    if [member.id for member in members.values() if member.role == "admin"] == [user_id]:
        raise Conflict("This is the tenant's only admin. Make someone else an admin first.")
