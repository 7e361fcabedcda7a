"""Daily totals of production traces."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, func, select

from evalshelf.rules.traces.traffic import Slot, Traffic
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import TraceDayRow, table

days = table(TraceDayRow)


class AgentCounts(NamedTuple):
    traces: int = 0
    crashes: int = 0
    last_day: int | None = None


async def _read(tx: Tx, dataset_id: int, agents: Collection[str], *when: Any) -> dict[Slot, Traffic]:
    query = days.select().where(days.c.dataset_id == dataset_id, *when)
    return {
        Slot(row.agent, row.day, row.version, row.model): Traffic.stored(row.traces, row.crashes, row.spent)
        for row in await sql.every_in(tx, query, days.c.agent, agents)
    }


async def of_slots(tx: Tx, dataset_id: int, slots: Collection[Slot]) -> dict[Slot, Traffic]:
    on_their_days = sql.among(tx, days.c.day, {slot.day for slot in slots})
    found = await _read(tx, dataset_id, {slot.agent for slot in slots}, on_their_days)
    return {slot: found.get(slot) or Traffic() for slot in slots}


async def of_agent(tx: Tx, dataset_id: int, agent: str, since: int) -> dict[Slot, Traffic]:
    return await _read(tx, dataset_id, [agent], days.c.day >= since)


async def put(tx: Tx, dataset_id: int, totals: Mapping[Slot, Traffic]) -> None:
    rows = [(dataset_id, *slot, one.traces, one.crashes, one.spent()) for slot, one in totals.items()]
    await bulk.write(tx, sql.replacing(tx, days), days.c.keys(), rows)
    if any(not one.traces for one in totals.values()):
        await tx.execute(days.delete().filter_by(dataset_id=dataset_id, traces=0))


async def by_agent(tx: Tx, dataset_id: int, since: int) -> dict[str, AgentCounts]:
    """Every agent, with what it has had since that day."""
    c = days.c
    sums = (
        func.coalesce(func.sum(n).filter(c.day >= since), 0).cast(BigInteger) for n in (c.traces, c.crashes)
    )
    query = select(c.agent, *sums, func.max(c.day)).where(c.dataset_id == dataset_id).group_by(c.agent)
    return {agent: AgentCounts(*counts) for agent, *counts in await sql.tuples(tx, query)}
