"""What everybody may do with their own account."""

from evalshelf.contracts.accounts import Account, Credentials, NameChange, PasswordChange
from evalshelf.contracts.errors import Invalid, Unauthorized
from evalshelf.contracts.sign_in import WaysIn
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts import credentials, passwords, sign_in
from evalshelf.services.common.callers import hashed, person_id, roles_by_tenant
from evalshelf.store import accounts, identities, sessions
from evalshelf.store.database import Database


async def shown(db: Database, caller: Caller, session: str, ways: WaysIn) -> Account:
    async with db.read() as tx:
        user = await accounts.user_with_id(tx, person_id(caller))
        return Account(
            email=user.email,
            full_name=user.full_name,
            roles=await roles_by_tenant(tx, user),
            has_password=ways.passwords and bool(user.password_hash),
            is_linked=bool(await identities.linked(tx, ways.issuer, user.id)),
            other_sessions=await sessions.count_of(tx, user.id, db.now(), but=hashed(session)),
        )


async def rename(db: Database, caller: Caller, change: NameChange) -> None:
    async with db.write() as tx:
        await accounts.change_user(tx, person_id(caller), full_name=change.full_name)


async def change_password(
    db: Database, caller: Caller, session: str, change: PasswordChange, address: str, ways: WaysIn
) -> None:
    """The present one is asked for, under the throttle of sign-ins, since a session can be stolen."""
    caller.require("person")
    given = Credentials(email=caller.creator.user_email, password=change.current_password)
    password_hash = await passwords.hash_of(change.password)
    try:
        async with sign_in.checked(db, given, address, ways) as (tx, user):
            await credentials.replace_password(tx, user, password_hash, kept_session=session)
    except Unauthorized:
        raise Invalid("That is not your current password.") from None


async def end_other_sessions(db: Database, caller: Caller, session: str) -> None:
    async with db.write() as tx:
        await sessions.end_all(tx, person_id(caller), but=hashed(session))
