"""Decides which traces a monitor will score, and which it skips. All under the dataset's lock."""

from collections.abc import Sequence
from typing import Any

from evalshelf.contracts.monitors import Skip, TaskState
from evalshelf.rules.common.windows import DAY
from evalshelf.rules.traces.filters import compile_filters
from evalshelf.rules.watching.monitoring import is_sampled, needs_answer
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces.search import fitting
from evalshelf.store import monitors
from evalshelf.store.database import Tx
from evalshelf.store.monitors import TaskValues
from evalshelf.store.tables import MonitorRow
from evalshelf.store.unsettled import Outline

_SCANNED_AT_ONCE = 500


def calls_today(monitor: MonitorRow, now: int) -> int:
    # A worker whose clock is behind must not begin the day again.
    return monitor.calls if monitor.day >= now // DAY else 0


async def filtered(tx: Tx, dataset_id: int, filters: Sequence[Any], rows: Sequence[Outline]) -> list[Outline]:
    keys = [(row.trace_id, row.agent_span_id or "") for row in rows]
    passing = await fitting(tx, dataset_id, compile_filters(filters) if filters else None, keys)
    return [row for row, key in zip(rows, keys, strict=True) if key in passing]


def why_skipped(check: Any, row: Outline) -> Skip | None:
    if row.crashed:
        return "crashed"
    return "no_answer" if row.lacks == "answer" or (needs_answer(check) and not row.has_answer) else None


async def offer(writer: RunWriter, monitor: MonitorRow, rows: Sequence[Outline]) -> None:
    """Takes its agent's production traces. One that was skipped gets another look, since it has grown."""

    def is_early(row: Outline) -> bool:
        return (row.changed_at or 0) < monitor.started_at

    def is_wanted(row: Outline) -> bool:
        is_in_time = not is_early(row) or (monitor.since is not None and row.start_at >= monitor.since)
        return is_in_time and is_sampled(row.trace_id, monitor.sample)

    tx, wanted = writer.tx, list(filter(is_wanted, rows))
    taken = await monitors.taken_already(tx, monitor, [row.trace_id for row in wanted])
    new = await filtered(
        tx, monitor.dataset_id, monitor.filters, [r for r in wanted if r.trace_id not in taken]
    )
    if not new:
        return
    room, tasks = await _room(writer, monitor), []
    for row in new:
        state: TaskState = why_skipped(monitor.check, row) or ("over_limit" if room == 0 else "waiting")
        room = room and room - (state == "waiting")
        tasks.append(TaskValues(monitor.id, row.trace_id, state, is_early(row), row.end_at, writer.now))
    await monitors.put_tasks(tx, tasks)
    await monitors.change(tx, monitor.id, due_at=0)


async def scan(writer: RunWriter, monitor: MonitorRow) -> MonitorRow:
    """The next of the traces that `since` takes in, newest first."""
    if monitor.scanned_at is None:
        return monitor
    before = monitor.scanned_at, monitor.scanned_id or ""
    rows = await monitors.newest_traces(
        writer.tx, monitor.dataset_id, monitor.agent, monitor.since or 0, before, _SCANNED_AT_ONCE
    )
    # The others are offered when they have settled.
    await offer(writer, monitor, [row for row in rows if row.changed_at is None])
    at, trace_id = (rows[-1].start_at, rows[-1].trace_id) if len(rows) == _SCANNED_AT_ONCE else (None, None)
    return await monitors.change(writer.tx, monitor.id, scanned_at=at, scanned_id=trace_id)


async def fill_room(writer: RunWriter, monitor: MonitorRow) -> None:
    """With today's traces that were over the limit, as after that was raised."""
    if (room := await _room(writer, monitor)) != 0:
        await monitors.let_in(writer.tx, monitor.id, writer.now // DAY * DAY, room)


async def _room(writer: RunWriter, monitor: MonitorRow) -> int | None:
    """More than the day's calls never wait, or each day would be spent on the one before. A check is free."""
    if monitor.judge is None:
        return None
    promised = calls_today(monitor, writer.now) + await monitors.count_waiting(writer.tx, monitor.id)
    return max(0, monitor.daily_limit - promised)
