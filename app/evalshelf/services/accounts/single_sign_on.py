"""Whom an identity provider's word lets in."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

from evalshelf.contracts.errors import Forbidden, Unauthorized, Unavailable
from evalshelf.contracts.sign_in import Attempt, Provider
from evalshelf.contracts.validation import clean
from evalshelf.rules.common.vouching import Vouched, vouched
from evalshelf.services.accounts import credentials, members
from evalshelf.services.accounts.credentials import NO_PASSWORD
from evalshelf.store import account_links, accounts, identities
from evalshelf.store.database import Database, Tx, lock_installation
from evalshelf.store.tables import UserRow


class Admitted(NamedTuple):
    session: str
    # The tenant, if this sign-in has accepted an invitation to it.
    invited_to: str | None


async def begin(provider: Provider, back_to: str) -> tuple[str, Attempt]:
    from evalshelf.outbound import identity_provider

    return await identity_provider.begin(provider, back_to)


async def finish(db: Database, provider: Provider, back_to: str, code: str, attempt: Attempt) -> Admitted:
    """A refusal stores nothing."""
    from evalshelf.outbound import identity_provider

    claims = await identity_provider.claims(provider, back_to, code, attempt)
    subject = claims["sub"]
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject == clean(subject)):
        raise Unauthorized("The provider's answer names no usable subject.")
    async with db.write() as tx:
        await lock_installation(tx)
        user = await identities.user_of(tx, provider.issuer, subject)
        if user is None:
            user = await _meet(tx, db.now(), provider, claims)
            await identities.link(tx, provider.issuer, subject, user.id)
        invited_to = await _accept(tx, db.now(), user) if await credentials.has_left(tx, user) else None
        return Admitted(await credentials.begin_session(tx, user, db.now()), invited_to)


async def _meet(tx: Tx, now: int, provider: Provider, claims: Mapping[str, Any]) -> UserRow:
    """The account of a subject that is new here."""
    if (person := vouched(provider.issuer, claims)) is None:
        raise Forbidden(
            "Your provider does not vouch for your email address, so it cannot be matched to an account."
            " Verify it there, or ask whoever runs this server."
        )
    if user := await accounts.user_with_email(tx, person.email):
        if await identities.linked(tx, provider.issuer, user.id):
            raise Forbidden(
                f"{user.email} is linked to another account at your provider. The operator can unlink it."
            )
        # Whoever chose the password never had to prove the address.
        await credentials.replace_password(tx, user, NO_PASSWORD)
        return user
    name = clean(claims["name"])[:255] if isinstance(claims.get("name"), str) else ""
    user = await accounts.add_user(tx, person.email, name, NO_PASSWORD)
    if not await account_links.open_ones(tx, now, "invitation", email=user.email):
        await members.join(tx, await _tenant_for(tx, provider, person), user, provider.role)
        await accounts.change_user(tx, user.id, has_walked_in=True)
    return user


async def _tenant_for(tx: Tx, provider: Provider, person: Vouched) -> int:
    if not person.domains <= provider.domains:
        raise Forbidden(f"{person.email} has no account here. Ask an admin for an invitation.")
    return await _default_tenant(tx, provider)


async def _default_tenant(tx: Tx, provider: Provider) -> int:
    if (tenant := await accounts.tenant_named(tx, provider.tenant)) is None:
        raise Unavailable(f"EVALSHELF_OIDC_DEFAULT_TENANT names {provider.tenant!r}, which does not exist.")
    return tenant.id


async def warn_of_settings(db: Database, provider: Provider) -> None:
    """No error, since the tenant can be created while the server runs."""
    try:
        async with db.read() as tx:
            await _default_tenant(tx, provider)
    except Unavailable as error:
        logging.getLogger("evalshelf").warning("%s", error)


async def _accept(tx: Tx, now: int, user: UserRow) -> str:
    """For someone in no tenant. The provider's word stands in for the link."""
    invitations = await account_links.open_ones(tx, now, "invitation", email=user.email)
    if not invitations:
        raise Forbidden(f"{user.email} is no longer a member here. Ask an admin for an invitation.")
    for link in invitations:
        await members.join(tx, link.tenant_id, user, link.role)
    return invitations[-1].tenant
