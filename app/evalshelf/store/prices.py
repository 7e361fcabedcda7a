"""The prices that a tenant's admins have set."""

from evalshelf.contracts.costs import ModelPrice
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import PriceRow, table

prices = table(PriceRow)


async def of_tenant(tx: Tx, tenant_id: int) -> list[ModelPrice]:
    rows = await sql.every(
        tx, prices.select().where(prices.c.tenant_id == tenant_id).order_by(prices.c.model)
    )
    return [ModelPrice.model_validate(row, from_attributes=True) for row in rows]


async def put(tx: Tx, tenant_id: int, price: ModelPrice) -> None:
    await tx.execute(sql.replacing(tx, prices), {"tenant_id": tenant_id, **price.model_dump()})


async def delete(tx: Tx, tenant_id: int, model: str) -> bool:
    statement = prices.delete().where(prices.c.tenant_id == tenant_id, prices.c.model == model)
    return (await tx.execute(statement)).rowcount > 0
