"""A tenant's API keys."""

import secrets

from evalshelf.contracts.accounts import ApiKey, NewKey
from evalshelf.contracts.base import moment
from evalshelf.contracts.errors import NotFound
from evalshelf.rules.common.access import Caller
from evalshelf.services.common.callers import dataset_id_in, hashed
from evalshelf.store import accounts
from evalshelf.store.accounts import KeyValues
from evalshelf.store.database import Database, Tx

_PREFIX_LENGTH = 11


async def listed(db: Database, caller: Caller) -> list[ApiKey]:
    caller.require("admin")
    async with db.read() as tx:
        datasets = await accounts.dataset_ids(tx, caller.tenant_id)
        rows = await accounts.keys_of(tx, caller.tenant_id)
    return [
        ApiKey(
            id=row.id,
            name=row.name,
            prefix=row.prefix,
            scopes=row.scopes and list(row.scopes),
            datasets=row.dataset_ids
            and [name for name, dataset_id in datasets.items() if dataset_id in row.dataset_ids],
            created_at=moment(row.created_at),
        )
        for row in rows
    ]


async def create(db: Database, caller: Caller, new: NewKey) -> str:
    """Returns the key itself, which is not stored and cannot be shown again."""
    caller.require("admin")
    async with db.write() as tx:
        return await issue(tx, db.now(), caller.tenant_id, new)


async def revoke(db: Database, caller: Caller, reference: str) -> None:
    """By id, by prefix, or by the key itself."""
    caller.require("admin")
    async with db.write() as tx:
        for row in await accounts.keys_of(tx, caller.tenant_id):
            if reference in (str(row.id), row.prefix) or hashed(reference) == row.key_hash:
                return await accounts.delete_key(tx, row.id)
    raise NotFound("There is no such API key.")


async def issue(tx: Tx, now: int, tenant_id: int, new: NewKey) -> str:
    datasets = await accounts.dataset_ids(tx, tenant_id)
    secret = f"es_{secrets.token_hex(24)}"
    values = KeyValues(
        tenant_id=tenant_id,
        name=new.name,
        prefix=secret[:_PREFIX_LENGTH],
        key_hash=hashed(secret),
        scopes=sorted(set(new.scopes)) or None,
        dataset_ids=[dataset_id_in(datasets, name) for name in new.datasets] or None,
        created_at=now,
    )
    await accounts.add_key(tx, values)
    return secret
