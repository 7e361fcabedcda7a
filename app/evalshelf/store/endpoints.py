"""A tenant's endpoints."""

from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import EndpointRow, table

endpoints = table(EndpointRow)


async def by_name(tx: Tx, tenant_id: int) -> dict[str, EndpointRow]:
    """Webhooks too."""
    rows = await sql.every(tx, endpoints.select().where(endpoints.c.tenant_id == tenant_id))
    return dict(sorted((row.name, row) for row in rows))


async def of_kind(tx: Tx, tenant_id: int, *, webhooks: bool) -> dict[str, EndpointRow]:
    rows = await by_name(tx, tenant_id)
    return {name: row for name, row in rows.items() if (row.kind == "webhook") == webhooks}


async def add(tx: Tx, tenant_id: int, new: NewEndpoint) -> None:
    await sql.add(tx, endpoints, tenant_id=tenant_id, **new.model_dump())


async def delete(tx: Tx, tenant_id: int, name: str) -> None:
    await tx.execute(endpoints.delete().where(endpoints.c.tenant_id == tenant_id, endpoints.c.name == name))
