"""Alerts, and the watches that raise them."""

from collections.abc import Collection
from typing import Any, NamedTuple, cast

from sqlalchemy import func, select, text

from evalshelf.contracts.alerts import AlertQuery
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.spans import scores, traces
from evalshelf.store.tables import AlertRow, WatchRow, table
from evalshelf.store.tables.watching import IS_OPEN

alerts, watches = table(AlertRow), table(WatchRow)


class WatchValues(NamedTuple):
    dataset_id: int
    agent: str
    evaluator: str
    state: str
    alert_id: int | None


class Outcome(NamedTuple):
    at: int
    # Orders those of one time.
    tie: int | str
    trace_id: str | None
    passed: bool


async def watches_of(tx: Tx, dataset_id: int, agents: Collection[str]) -> list[WatchRow]:
    query = watches.select().where(watches.c.dataset_id == dataset_id)
    return await sql.every_in(tx, query, watches.c.agent, agents)


async def watched_agents(tx: Tx, dataset_id: int) -> list[str]:
    return await sql.column(tx, select(watches.c.agent).where(watches.c.dataset_id == dataset_id).distinct())


async def put_watches(tx: Tx, rows: list[WatchValues]) -> None:
    await sql.add_all(tx, sql.replacing(tx, watches), rows)


async def drop_watch(tx: Tx, dataset_id: int, agent: str, evaluator: str) -> int | None:
    """Returns the id of its open alert."""
    statement = watches.delete().filter_by(dataset_id=dataset_id, agent=agent, evaluator=evaluator)
    return cast(int | None, await tx.scalar(statement.returning(watches.c.alert_id)))


async def add(tx: Tx, dataset_id: int, **values: Any) -> AlertRow:
    return cast(AlertRow, await sql.add(tx, alerts, dataset_id=dataset_id, **values))


async def change(tx: Tx, alert_id: int, **values: Any) -> AlertRow:
    statement = alerts.update().where(alerts.c.id == alert_id).values(values)
    return cast(AlertRow, await sql.first(tx, statement.returning(alerts)))


async def with_id(tx: Tx, dataset_id: int, alert_id: int) -> AlertRow | None:
    return cast(
        AlertRow | None, await sql.first(tx, alerts.select().filter_by(dataset_id=dataset_id, id=alert_id))
    )


async def page(tx: Tx, dataset_id: int, wanted: AlertQuery) -> tuple[int, list[AlertRow]]:
    exact = wanted.model_dump(include={"agent", "evaluator"}, exclude_none=True)
    query = alerts.select().filter_by(dataset_id=dataset_id, **exact)
    if wanted.status:
        query = query.where(text(IS_OPEN) if wanted.status == "open" else alerts.c.closed_at.is_not(None))
    return await sql.page(tx, query.order_by(alerts.c.closed_at.is_not(None), alerts.c.id.desc()), wanted)


_OPEN = Query(
    select(alerts.c.agent, func.count())
    .where(alerts.c.dataset_id == given("dataset_id"), text(IS_OPEN))
    .group_by(alerts.c.agent)
)


async def open_by_agent(tx: Tx, dataset_id: int) -> dict[str, int]:
    return dict(await _OPEN.tuples(tx, dataset_id=dataset_id))


async def outcomes(
    tx: Tx, alert: AlertRow, window: tuple[int, int], limit: int, newest: bool
) -> list[Outcome]:
    """What counted for its watch in that time: the newest so many, or the oldest."""
    columns: tuple[Any, ...]
    if alert.evaluator is None:
        c = traces.c
        columns = c.start_at, c.trace_id.label("tie"), c.trace_id, c.agent_error.is_(None)
        query = select(*columns).where(c.counted.is_not(None))
    else:
        c = scores.c
        columns = c.created_at, c.id, c.trace_id, c.passed
        query = select(*columns).where(c.name == alert.evaluator, c.run_pk.is_(None), c.counted)
    query = query.where(c.dataset_id == alert.dataset_id, c.agent == alert.agent, columns[0].between(*window))
    order = [one.desc() if newest else one for one in columns[:2]]
    return sorted(map(Outcome._make, await sql.every(tx, query.order_by(*order).limit(limit))))
