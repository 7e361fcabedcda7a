"""Monitors, and the traces that wait for them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import func, select, tuple_

from evalshelf.contracts.monitors import TaskState
from evalshelf.rules.traces.span_tree import Lack
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.spans import scores, traces
from evalshelf.store.tables import MonitorRow, Stamp, TaskRow, table
from evalshelf.store.unsettled import OUTLINE, Outline

monitors, tasks = table(MonitorRow), table(TaskRow)
_COUNTERS = "revision", "lease_until", "claims", "setbacks", "retry_at", "worked_at", "day", "calls"
_FRESH: dict[str, Any] = dict.fromkeys([*_COUNTERS, "admitted", "scored", "errors"], 0) | {"skipped": {}}


class TaskValues(NamedTuple):
    monitor_id: int
    trace_id: str
    state: TaskState
    is_early: bool
    ended_at: int
    queued_at: int
    put_off_at: int
    strikes: int = 0
    due_at: int = 0


async def listed(tx: Tx, dataset_id: int) -> list[MonitorRow]:
    query = monitors.select().where(monitors.c.dataset_id == dataset_id)
    return await sql.every(tx, query.order_by(monitors.c.id))


async def add(tx: Tx, dataset_id: int, stamp: Stamp, **values: Any) -> MonitorRow:
    return cast(MonitorRow, await sql.add(tx, monitors, stamp, dataset_id=dataset_id, **_FRESH | values))


async def change(tx: Tx, monitor_id: int, **values: Any) -> MonitorRow:
    statement = monitors.update().where(monitors.c.id == monitor_id).values(values)
    return cast(MonitorRow, await sql.first(tx, statement.returning(monitors)))


async def delete(tx: Tx, monitor_id: int) -> None:
    await tx.execute(monitors.delete().where(monitors.c.id == monitor_id))


def _is_due(now: int) -> Any:
    c = monitors.c
    return (c.due_at <= now) & c.enabled & (c.lease_until <= now) & (c.retry_at <= now)


async def due(tx: Tx, now: int) -> list[MonitorRow]:
    return await sql.every(tx, monitors.select().where(_is_due(now)))


async def claim(tx: Tx, monitor_id: int, now: int, until: int) -> MonitorRow | None:
    statement = monitors.update().where(monitors.c.id == monitor_id, _is_due(now))
    claimed = statement.values(lease_until=until, claims=monitors.c.claims + 1)
    return cast(MonitorRow | None, await sql.first(tx, claimed.returning(monitors)))


async def hold(tx: Tx, claimed: MonitorRow, until: int) -> MonitorRow | None:
    """The monitor as it is now; None if it is gone, or another worker has claimed it."""
    statement = monitors.update().filter_by(id=claimed.id, claims=claimed.claims).values(lease_until=until)
    return cast(MonitorRow | None, await sql.first(tx, statement.returning(monitors)))


async def states(tx: Tx, monitor_ids: Collection[int]) -> dict[int, Counter[TaskState]]:
    key = tasks.c.monitor_id, tasks.c.state
    found: dict[int, Counter[TaskState]] = defaultdict(Counter)
    for monitor_id, state, count in await sql.every_in(
        tx, select(*key, func.count()).group_by(*key), key[0], monitor_ids
    ):
        found[monitor_id][state] = count
    return found


def _waiting(monitor_id: int) -> Any:
    return (tasks.c.monitor_id == monitor_id) & (tasks.c.state == "waiting")


async def count_waiting(tx: Tx, monitor_id: int) -> int:
    return await sql.count(tx, select(tasks.c.state).where(_waiting(monitor_id)))


async def next_due(tx: Tx, monitor_id: int, queued_since: int) -> int | None:
    query = select(func.min(tasks.c.due_at)).where(_waiting(monitor_id), tasks.c.queued_at >= queued_since)
    return cast(int | None, await tx.scalar(query))


async def next_tasks(
    tx: Tx, monitor_id: int, now: int, queued_since: int, but: Collection[str], limit: int
) -> list[TaskRow]:
    """Those that have not failed first, of them the live ones, and of those the oldest."""
    c = tasks.c
    query = tasks.select().where(_waiting(monitor_id), c.due_at <= now, c.queued_at >= queued_since)
    query = query.where(c.trace_id.not_in(but)).order_by(c.put_off_at, c.is_early, c.ended_at)
    return await sql.every(tx, query.limit(limit))


async def taken_already(tx: Tx, monitor: MonitorRow, trace_ids: Collection[str]) -> set[str]:
    """Those that wait for it, or have a monitor's score of its name."""
    c = scores.c
    scored = select(c.trace_id).where(
        c.dataset_id == monitor.dataset_id, c.name == monitor.name, c.monitor.is_not(None)
    )
    queued = select(tasks.c.trace_id, tasks.c.state).where(tasks.c.monitor_id == monitor.id)
    rows = await sql.tuples_in(tx, queued, tasks.c.trace_id, trace_ids)
    waiting = {trace_id for trace_id, state in rows if state == "waiting"}
    return waiting.union(row[0] for row in await sql.tuples_in(tx, scored, c.trace_id, trace_ids))


async def put_tasks(tx: Tx, rows: Sequence[TaskValues]) -> None:
    await sql.add_all(tx, sql.replacing(tx, tasks), rows)


async def put_off(tx: Tx, task: TaskRow, now: int, strikes: int, due_at: int) -> None:
    one = tasks.update().filter_by(monitor_id=task.monitor_id, trace_id=task.trace_id)
    await tx.execute(one.values(put_off_at=now, strikes=strikes, due_at=due_at))


async def drop_tasks(tx: Tx, monitor_id: int, trace_ids: Collection[str] | None) -> None:
    """None stands for all."""
    statement = tasks.delete().where(tasks.c.monitor_id == monitor_id)
    if trace_ids is None:
        await tx.execute(statement)
    elif trace_ids:
        await tx.execute(statement.where(sql.among(tx, tasks.c.trace_id, trace_ids)))


async def let_in(tx: Tx, monitor_id: int, is_early: bool, limit: int) -> int:
    """The last of those that were over the limit. Returns how many."""
    c = tasks.c
    over = select(c.trace_id).filter_by(monitor_id=monitor_id, state="over_limit", is_early=is_early)
    last = over.order_by(c.put_off_at.desc(), c.ended_at.desc()).limit(limit).correlate(None)
    statement = tasks.update().where(c.monitor_id == monitor_id, c.trace_id.in_(last))
    return (await tx.execute(statement.values(state="waiting", put_off_at=0))).rowcount


async def drop_skipped(tx: Tx, monitor_id: int) -> Counter[str]:
    """Returns how many there were, by reason."""
    c = tasks.c
    skipped = c.monitor_id == monitor_id, c.state != "waiting"
    counts = dict(await sql.tuples(tx, select(c.state, func.count()).where(*skipped).group_by(c.state)))
    await tx.execute(tasks.delete().where(*skipped))
    return Counter(counts)


async def last_lacks(tx: Tx, dataset_id: int, agent: str, before: int, limit: int) -> list[Lack | None]:
    c = traces.c
    query = select(c.lacks).where(c.dataset_id == dataset_id, c.agent == agent, c.start_at < before)
    return await sql.column(tx, query.order_by(c.start_at.desc()).limit(limit))


def _of_agent(dataset_id: int, agent: str, since: int, *columns: Any) -> Any:
    c = traces.c
    query = select(*columns).where(c.dataset_id == dataset_id, c.agent == agent, c.start_at >= since)
    return query.where(c.agent_span_id.is_not(None), ~c.is_replay)


async def newest_traces(
    tx: Tx, dataset_id: int, agent: str, since: int, before: tuple[int, str], limit: int
) -> list[Outline]:
    """Of an agent in production. `before` is a start and a trace id."""
    c = traces.c
    is_earlier = tuple_(c.start_at, c.trace_id) < tuple_(*map(sql.typed, (c.start_at, c.trace_id), before))
    query = _of_agent(dataset_id, agent, since, *OUTLINE).where(c.start_at <= before[0], is_earlier)
    rows = await sql.tuples(tx, query.order_by(c.start_at.desc(), c.trace_id.desc()).limit(limit))
    return list(map(Outline._make, rows))


async def count_traces(tx: Tx, dataset_id: int, agent: str, since: int) -> tuple[int, int | None]:
    """How many of those there are, and when the first began."""
    row = await sql.first(tx, _of_agent(dataset_id, agent, since, func.count(), func.min(traces.c.start_at)))
    return row[0], row[1]


async def count_between(tx: Tx, dataset_id: int, agent: str, window: tuple[int, int]) -> int:
    """With replays, which saves reading the traces."""
    c = traces.c
    return await sql.count(
        tx,
        select(c.start_at).filter_by(dataset_id=dataset_id, agent=agent).where(c.start_at.between(*window)),
    )
