"""Turns a credential into a caller, bound to one dataset."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Forbidden, NotFound, Unauthorized
from evalshelf.contracts.roles import DEFAULT, Role
from evalshelf.rules.common import access
from evalshelf.rules.common.access import Caller, Permission
from evalshelf.store import accounts, oauth, runs, sessions
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import TenantRow, UserRow


class Place(NamedTuple):
    """The tenant and dataset that a request names, if it does."""

    tenant: str | None = None
    dataset: str | None = None


def hashed(secret: str) -> str:
    """Keys and tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


async def with_key(db: Database, secret: str, place: Place) -> Caller:
    async with db.read() as tx:
        found = await accounts.key_with_hash(tx, hashed(secret))
    if found is None:
        raise Unauthorized("This API key is not valid.")
    key, tenant, datasets = found
    if place.tenant not in (None, tenant):
        raise Forbidden("This API key belongs to another tenant.")
    dataset = place.dataset or DEFAULT
    if key.dataset_ids is not None:
        allowed = [name for name, dataset_id in datasets.items() if dataset_id in key.dataset_ids]
        if place.dataset is None and len(allowed) == 1:
            [dataset] = allowed
        if dataset not in allowed:
            raise Forbidden(
                f"This API key may not use the dataset {dataset!r}. Name one of its own in X-Dataset-ID."
            )
    return Caller(
        key.tenant_id,
        tenant,
        dataset_id_in(datasets, dataset),
        dataset,
        access.of_key(key.scopes),
        Creator(username=key.name),
    )


async def with_session(db: Database, token: str, place: Place) -> Caller:
    async with db.read() as tx:
        user = await sessions.user_of(tx, hashed(token), db.now())
        if user is None:
            raise Unauthorized("Your sign-in has expired. Sign in again.")
        return await _as_person(tx, user, place)


async def check_bearer(db: Database, secret: str) -> None:
    """Refuses what is neither an API key nor an OAuth token."""
    async with db.read() as tx:
        if not (await accounts.key_with_hash(tx, hashed(secret)) or await _token(tx, db.now(), secret)):
            raise Unauthorized("Send a valid API key or OAuth token as 'Authorization: Bearer …'.")


async def with_bearer(db: Database, secret: str, place: Place) -> Caller:
    """An API key, or an OAuth token, which lasts only while its person is a member."""
    async with db.read() as tx:
        if token := await _token(tx, db.now(), secret):
            [tenant] = [
                tenant.name for tenant in await accounts.all_tenants(tx) if tenant.id == token.tenant_id
            ]
            if place.tenant not in (None, tenant):
                raise Forbidden(f"This app was connected to the tenant {tenant!r}.")
            user = await accounts.user_with_id(tx, token.user_id)
            person = await _as_person(tx, user, place._replace(tenant=tenant))
            return replace(person, permissions=access.of_grant(token.scopes), via_oauth=True)
    return await with_key(db, secret, place)


async def _token(tx: Tx, now: int, secret: str) -> oauth.Token | None:
    return await oauth.token(tx, hashed(secret), "access", now)


async def _as_person(tx: Tx, user: UserRow, place: Place) -> Caller:
    joined = await _tenants_of(tx, user)
    if not joined:
        raise Forbidden("You are not a member of any tenant. Ask an admin for an invitation.")
    name = place.tenant or (DEFAULT if DEFAULT in joined else next(iter(joined)))
    if name not in joined:
        raise Forbidden(f"You are not a member of the tenant {name!r}.")
    tenant, role = joined[name]
    datasets = await accounts.dataset_ids(tx, tenant.id)
    dataset = place.dataset or DEFAULT
    creator = Creator(username=user.email, user_email=user.email, user_full_name=user.full_name)
    dataset_id = dataset_id_in(datasets, dataset)
    return Caller(
        tenant.id,
        name,
        dataset_id,
        dataset,
        access.of_role(role, user.is_instance_admin),
        creator,
        user.id,
        role,
    )


async def places(db: Database, caller: Caller) -> dict[str, list[str]]:
    """The datasets that the caller can switch to, by tenant."""
    async with db.read() as tx:
        user = await accounts.user_with_email(tx, caller.creator.user_email) if caller.user_id else None
        if user is None:
            return {caller.tenant: [caller.dataset]}
        joined = await _tenants_of(tx, user)
        return {name: list(await accounts.dataset_ids(tx, tenant.id)) for name, (tenant, _) in joined.items()}


def person_id(caller: Caller) -> int:
    caller.require("person")
    return caller.user_id or 0


async def roles_by_tenant(tx: Tx, user: UserRow) -> dict[str, Role]:
    return {name: role for name, (_, role) in (await _tenants_of(tx, user)).items()}


def dataset_id_in(datasets: dict[str, int], name: str) -> int:
    if name not in datasets:
        raise NotFound(f"There is no dataset named {name!r}.")
    return datasets[name]


async def _tenants_of(tx: Tx, user: UserRow) -> dict[str, tuple[TenantRow, Role]]:
    roles = await accounts.roles_of(tx, user.id)
    return {
        tenant.name: (tenant, "admin" if user.is_instance_admin else roles[tenant.id])
        for tenant in await accounts.all_tenants(tx)
        if user.is_instance_admin or tenant.id in roles
    }


async def for_work(
    tx: Tx, dataset_id: int, permissions: frozenset[Permission] = frozenset(), creator: Creator | None = None
) -> Caller:
    """For work that no request is waiting for."""
    home = await runs.home_of(tx, dataset_id)
    return Caller(
        home.tenant_id, home.tenant, home.dataset_id, home.dataset, permissions, creator or Creator()
    )
