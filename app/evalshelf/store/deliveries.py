"""Events on their way to webhooks."""

from typing import Any, cast

from sqlalchemy import select

from evalshelf.contracts.endpoints import DeliveryStatus
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import DeliveryRow, table

deliveries = table(DeliveryRow)


async def add(tx: Tx, **values: Any) -> DeliveryRow:
    return cast(DeliveryRow, await sql.add(tx, deliveries, status="waiting", **values))


async def newest(tx: Tx, tenant_id: int, limit: int) -> list[DeliveryRow]:
    query = deliveries.select().where(deliveries.c.tenant_id == tenant_id)
    return await sql.every(tx, query.order_by(deliveries.c.id.desc()).limit(limit))


async def due_webhooks(tx: Tx, now: int) -> list[tuple[int, str]]:
    """Each as its tenant and its name."""
    c = deliveries.c
    return list(set(map(tuple, await sql.tuples(tx, select(c.tenant_id, c.endpoint).where(c.due_at <= now)))))


async def claim(tx: Tx, tenant_id: int, name: str, now: int, until: int) -> DeliveryRow | None:
    """The oldest that is due."""
    c = deliveries.c
    due = select(c.id).where(c.due_at <= now, c.tenant_id == tenant_id, c.endpoint == name).order_by(c.id)
    statement = deliveries.update().where(
        c.id == due.limit(1).with_for_update(skip_locked=True).scalar_subquery()
    )
    claimed = statement.values(due_at=until, tries=c.tries + 1)
    return cast(DeliveryRow | None, await sql.first(tx, claimed.returning(deliveries)))


async def record(
    tx: Tx, tried: DeliveryRow, status: DeliveryStatus, outcome: str, due_at: int | None
) -> None:
    """Unless a later try has begun."""
    statement = deliveries.update().filter_by(id=tried.id, tries=tried.tries)
    await tx.execute(statement.values(status=status, outcome=outcome, due_at=due_at))


async def forget(tx: Tx, tenant_id: int, before: int) -> None:
    c = deliveries.c
    await tx.execute(
        deliveries.delete().where(c.tenant_id == tenant_id, c.created_at < before, c.due_at.is_(None))
    )
