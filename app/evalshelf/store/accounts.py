"""Tenants, datasets, people and keys."""

from typing import NamedTuple, cast

from sqlalchemy import exists, select

from evalshelf.contracts.accounts import Member
from evalshelf.contracts.roles import Role, Scope
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.tables import DatasetRow, KeyRow, MembershipRow, TenantRow, UserRow, table

tenants, datasets, users = table(TenantRow), table(DatasetRow), table(UserRow)
memberships, keys = table(MembershipRow), table(KeyRow)
# Every request asks some of these.
_TENANTS = Query(tenants.select().order_by(tenants.c.id))
_DATASETS = Query(
    select(datasets.c.name, datasets.c.id).filter_by(tenant_id=given("tenant_id")).order_by(datasets.c.id)
)
_ROLES = Query(select(memberships.c.tenant_id, memberships.c.role).filter_by(user_id=given("user_id")))
_KEY = Query(
    select(
        keys,
        tenants.c.name.label("tenant"),
        datasets.c.name.label("dataset"),
        datasets.c.id.label("dataset_id"),
    )
    .select_from(keys.join(tenants).outerjoin(datasets))
    .where(keys.c.key_hash == given("key_hash"))
    .order_by(datasets.c.id)
)


class KeyValues(NamedTuple):
    tenant_id: int
    name: str
    prefix: str
    key_hash: str
    scopes: list[Scope] | None
    dataset_ids: list[int] | None
    created_at: int


class StoredKey(NamedTuple):
    row: KeyRow
    tenant: str
    # The ids of all its tenant's.
    datasets: dict[str, int]


async def all_tenants(tx: Tx) -> list[TenantRow]:
    return await _TENANTS.every(tx)


async def tenant_named(tx: Tx, name: str) -> TenantRow | None:
    return cast(TenantRow | None, await sql.first(tx, tenants.select().where(tenants.c.name == name)))


async def add_tenant(tx: Tx, name: str) -> TenantRow:
    return cast(TenantRow, await sql.add(tx, tenants, name=name))


async def dataset_ids(tx: Tx, tenant_id: int) -> dict[str, int]:
    return dict(await _DATASETS.tuples(tx, tenant_id=tenant_id))


async def add_dataset(tx: Tx, tenant_id: int, name: str) -> None:
    await sql.add(tx, datasets, tenant_id=tenant_id, name=name)


async def delete_dataset(tx: Tx, dataset_id: int) -> None:
    await tx.execute(datasets.delete().where(datasets.c.id == dataset_id))


async def lock_dataset(tx: Tx, dataset_id: int) -> None:
    """Orders the writers of runs and traces. SQLite has only one writer anyway."""
    if tx.dialect.name != "sqlite":
        await tx.execute(datasets.select().where(datasets.c.id == dataset_id).with_for_update(key_share=True))


async def any_user(tx: Tx) -> bool:
    return await sql.first(tx, select(users.c.id).limit(1)) is not None


async def is_set_up(tx: Tx) -> bool:
    return await sql.first(tx, select(users.c.id).where(~users.c.has_walked_in).limit(1)) is not None


async def user_with_email(tx: Tx, email: str) -> UserRow | None:
    return cast(UserRow | None, await sql.first(tx, users.select().where(users.c.email == email)))


async def user_with_id(tx: Tx, user_id: int) -> UserRow:
    return cast(UserRow, await sql.first(tx, users.select().where(users.c.id == user_id)))


async def add_user(tx: Tx, email: str, full_name: str, password_hash: str) -> UserRow:
    person = {"email": email, "full_name": full_name, "password_hash": password_hash}
    return cast(UserRow, await sql.add(tx, users, is_instance_admin=False, has_walked_in=False, **person))


async def change_user(tx: Tx, user_id: int, **values: str | bool) -> None:
    await tx.execute(users.update().where(users.c.id == user_id).values(values))


async def roles_of(tx: Tx, user_id: int) -> dict[int, Role]:
    return dict(await _ROLES.tuples(tx, user_id=user_id))


async def members(tx: Tx, tenant_id: int) -> list[Member]:
    other = memberships.alias()
    elsewhere = exists().where(other.c.user_id == users.c.id, other.c.tenant_id != tenant_id)
    query = select(users, memberships.c.role, elsewhere.label("is_in_other_tenants"))
    query = query.join_from(users, memberships).where(memberships.c.tenant_id == tenant_id)
    return [Member(**row._mapping) for row in await sql.every(tx, query.order_by(users.c.email))]


async def set_role(tx: Tx, tenant_id: int, user_id: int, role: Role) -> None:
    await tx.execute(
        sql.replacing(tx, memberships), {"tenant_id": tenant_id, "user_id": user_id, "role": role}
    )


async def remove_member(tx: Tx, tenant_id: int, user_id: int) -> None:
    await tx.execute(
        memberships.delete().where(memberships.c.tenant_id == tenant_id, memberships.c.user_id == user_id)
    )


async def add_key(tx: Tx, values: KeyValues) -> None:
    await sql.add(tx, keys, values)


async def key_with_hash(tx: Tx, key_hash: str) -> StoredKey | None:
    rows = await _KEY.every(tx, key_hash=key_hash)
    return StoredKey(rows[0], rows[0].tenant, {row.dataset: row.dataset_id for row in rows}) if rows else None


async def keys_of(tx: Tx, tenant_id: int) -> list[KeyRow]:
    return await sql.every(tx, keys.select().where(keys.c.tenant_id == tenant_id).order_by(keys.c.id))


async def delete_key(tx: Tx, key_id: int) -> None:
    await tx.execute(keys.delete().where(keys.c.id == key_id))
