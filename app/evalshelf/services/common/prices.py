"""A tenant's own prices for models, which stand over the list prices."""

import asyncio
from collections.abc import Iterable

from evalshelf.contracts.costs import ModelPrice
from evalshelf.contracts.errors import NotFound
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs import catalogue
from evalshelf.rules.costs.prices import Prices, needs_price
from evalshelf.rules.costs.usage import Usage
from evalshelf.store import prices
from evalshelf.store.database import Database, Tx


async def prices_for(tx: Tx, caller: Caller, usages: Iterable[Usage]) -> Prices:
    """Loads nothing if none of these needs a price."""
    if not any(needs_price(use) for usage in usages for use in usage):
        return Prices()
    if not catalogue.is_loaded():
        await asyncio.to_thread(catalogue.load)
    return Prices(await prices.of_tenant(tx, caller.tenant_id))


async def listed(db: Database, caller: Caller) -> list[ModelPrice]:
    caller.require("evals:read")
    async with db.read() as tx:
        return await prices.of_tenant(tx, caller.tenant_id)


async def put(db: Database, caller: Caller, price: ModelPrice) -> None:
    caller.require("admin")
    async with db.write() as tx:
        await prices.put(tx, caller.tenant_id, price.model_copy(update={"model": _key(price.model)}))


async def remove(db: Database, caller: Caller, model: str) -> None:
    caller.require("admin")
    async with db.write() as tx:
        if not await prices.delete(tx, caller.tenant_id, _key(model)):
            raise NotFound(f"No price is set for {model!r}.")


def _key(model: str) -> str:
    return model.strip().lower()
