"""Links that work once. Only their hashes are stored."""

import secrets
from typing import NamedTuple

from evalshelf.contracts.accounts import LinkKind
from evalshelf.contracts.errors import NotFound
from evalshelf.rules.common.windows import DAY, SECOND
from evalshelf.services.common import links
from evalshelf.services.common.callers import hashed
from evalshelf.store import account_links
from evalshelf.store.account_links import Link, LinkValues
from evalshelf.store.database import Tx, lock_installation


class Terms(NamedTuple):
    path: str
    lifetime: int
    lasts: str
    ask: str


TERMS: dict[LinkKind, Terms] = {
    "invitation": Terms("/join", 7 * DAY, "7 days", "an admin"),
    "reset": Terms("/reset", DAY, "a day", "an admin"),
    "sign_in": Terms("/login/link", 900 * SECOND, "15 minutes", "the operator"),
}


async def make(tx: Tx, now: int, values: LinkValues) -> str:
    """Its path, which cannot be shown again."""
    token, terms = secrets.token_urlsafe(24), TERMS[values.kind]
    await account_links.add(tx, values, hashed(token), now, now + terms.lifetime)
    return links.url(terms.path, token=token)


async def find(tx: Tx, now: int, kind: LinkKind, token: str) -> Link:
    for link in await account_links.open_ones(tx, now, kind, token_hash=hashed(token)):
        return link
    raise NotFound(
        f"This link has been used, has expired or was withdrawn. Ask {TERMS[kind].ask} for a new one."
    )


async def spend(tx: Tx, now: int, kind: LinkKind, token: str) -> Link:
    await lock_installation(tx)
    link = await find(tx, now, kind, token)
    await account_links.end(tx, id=link.id)
    return link
