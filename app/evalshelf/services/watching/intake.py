"""Decides which traces a monitor will score, and which it skips. All under the dataset's lock."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from evalshelf.contracts import limits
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

_SCANNED_AT_ONCE, _USUAL_AMONG = 500, 50


def calls_today(monitor: MonitorRow, now: int) -> int:
    # A worker whose clock is behind must not begin the day again.
    return monitor.calls if monitor.day >= now // DAY else 0


async def begin_day(writer: RunWriter, monitor: MonitorRow) -> MonitorRow:
    """Unless it has begun. Skipped traces become counts, so that they do not pile up."""
    if monitor.day >= (today := writer.now // DAY):
        return monitor
    skipped = Counter(monitor.skipped) + await monitors.drop_skipped(writer.tx, monitor.id)
    return await monitors.change(writer.tx, monitor.id, day=today, calls=0, admitted=0, skipped=dict(skipped))


async def filtered(tx: Tx, dataset_id: int, filters: Sequence[Any], rows: Sequence[Outline]) -> list[Outline]:
    keys = [(row.trace_id, row.agent_span_id or "") for row in rows]
    passing = await fitting(tx, dataset_id, compile_filters(filters) if filters else None, keys)
    return [row for row, key in zip(rows, keys, strict=True) if key in passing]


def why_skipped(check: Any, row: Outline) -> Skip | None:
    if row.crashed:
        return "crashed"
    if row.lacks == "answer":
        return "unfinished"
    return "no_answer" if needs_answer(check) and not row.has_answer else None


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
    monitor, tasks = await begin_day(writer, monitor), []
    room = {early: await _room(writer, monitor, early) for early in set(map(is_early, new))}
    is_usual, admitted = await _usually_lacks_its_agent(tx, monitor, new), monitor.admitted
    for row in new:
        skip = why_skipped(monitor.check, row) or (
            "unfinished" if row.lacks == "agent" and not is_usual else None
        )
        state: TaskState = skip or ("waiting" if room[is_early(row)] > 0 else "over_limit")
        if state == "waiting":
            room[is_early(row)] -= 1
            admitted += not is_early(row)
        put_off_at = 0 if state == "waiting" else writer.now
        tasks.append(
            TaskValues(monitor.id, row.trace_id, state, is_early(row), row.end_at, writer.now, put_off_at)
        )
    await monitors.put_tasks(tx, tasks)
    await monitors.change(tx, monitor.id, due_at=0, admitted=admitted)


async def _usually_lacks_its_agent(tx: Tx, monitor: MonitorRow, rows: Sequence[Outline]) -> bool:
    """So does a plain client whose caller sends no spans. For another agent, more of the trace is to come."""
    if not (starts := [row.start_at for row in rows if row.lacks == "agent"]):
        return True
    lacks = await monitors.last_lacks(tx, monitor.dataset_id, monitor.agent, min(starts), _USUAL_AMONG)
    return 5 * lacks.count("agent") >= len(lacks)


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
    for is_early in (False, True):
        room = await _room(writer, monitor, is_early)
        if (
            room > 0
            and (more := await monitors.let_in(writer.tx, monitor.id, is_early, room))
            and not is_early
        ):
            await monitors.change(writer.tx, monitor.id, admitted=monitor.admitted + more)


async def _room(writer: RunWriter, monitor: MonitorRow, is_early: bool) -> int:
    """For live traces, or for earlier ones. Failed calls and earlier traces take no live one's place."""
    if monitor.judge is None:
        return limits.MAX_INT
    if not is_early:
        return monitor.daily_limit - monitor.admitted
    promised = monitor.calls + await monitors.count_waiting(writer.tx, monitor.id)
    if monitor.since is not None:
        # Those that came yesterday from this hour on are kept room for, up to half of the limit.
        window = writer.now - DAY, monitor.day * DAY
        coming = await monitors.count_between(writer.tx, monitor.dataset_id, monitor.agent, window)
        promised += min(monitor.daily_limit // 2, round(coming * monitor.sample))
    return monitor.daily_limit - promised
