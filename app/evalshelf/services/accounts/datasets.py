"""A tenant's datasets."""

from evalshelf.contracts.accounts import Named
from evalshelf.contracts.errors import Conflict
from evalshelf.contracts.roles import DEFAULT
from evalshelf.rules.common.access import Caller
from evalshelf.services.common.callers import dataset_id_in
from evalshelf.store import accounts
from evalshelf.store.database import Database


async def create(db: Database, caller: Caller, new: Named) -> None:
    caller.require("admin")
    async with db.write() as tx:
        if new.name in await accounts.dataset_ids(tx, caller.tenant_id):
            raise Conflict(f"A dataset named {new.name!r} already exists.")
        await accounts.add_dataset(tx, caller.tenant_id, new.name)


async def delete(db: Database, caller: Caller, name: str) -> None:
    """With every set, run, score and trace in it."""
    caller.require("admin")
    if name == DEFAULT:
        raise Conflict("The default dataset cannot be deleted: requests that name no dataset use it.")
    async with db.write() as tx:
        await accounts.delete_dataset(
            tx, dataset_id_in(await accounts.dataset_ids(tx, caller.tenant_id), name)
        )
