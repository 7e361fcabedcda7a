"""The only way to begin a session or replace a password, so that nothing outlives what it came from."""

import secrets

from evalshelf.rules.common.windows import DAY
from evalshelf.services.common.callers import hashed
from evalshelf.store import account_links, accounts, identities, oauth, sessions
from evalshelf.store.database import Tx
from evalshelf.store.tables import UserRow

SESSION_DAYS = 14
NO_PASSWORD = ""


async def begin_session(tx: Tx, user: UserRow, now: int) -> str:
    """Returns its token."""
    token = secrets.token_urlsafe(32)
    await sessions.add(tx, hashed(token), user.id, now, now + SESSION_DAYS * DAY)
    return token


async def replace_password(tx: Tx, user: UserRow, password_hash: str, kept_session: str = "") -> None:
    """Ends every other way in: sessions, connected apps, and links that would sign them in."""
    await accounts.change_user(tx, user.id, password_hash=password_hash)
    await sessions.end_all(tx, user.id, but=hashed(kept_session))
    await sessions.forget_attempts(tx, user.email)
    await oauth.end_grants_of(tx, user_id=user.id)
    await end_links(tx, user)


async def end_links(tx: Tx, user: UserRow) -> None:
    for kind in ("reset", "sign_in"):
        await account_links.end(tx, kind=kind, email=user.email)


async def hand_over(tx: Tx, user: UserRow, password_hash: str) -> None:
    """To whoever holds an admin's link. A provider must then link it anew, which ends the password."""
    await replace_password(tx, user, password_hash)
    await identities.unlink(tx, user.id)


async def has_left(tx: Tx, user: UserRow) -> bool:
    """Their account stays, so that a provider's domain does not let them in again."""
    return not (user.is_instance_admin or await accounts.roles_of(tx, user.id))
