"""One worker's hold on one monitor: it scores the traces that wait, and stores each score with its task."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial

from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Invalid, Unavailable
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY, SECOND
from evalshelf.services.common.callers import for_work
from evalshelf.services.common.chores import BREATH_SECONDS, Found
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.watching import intake, outcomes
from evalshelf.services.watching.outcomes import Outcome
from evalshelf.services.watching.scorers import Scorers
from evalshelf.store import monitors, replays
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import MonitorRow, TaskRow

# A monitor has these to itself, beside those of jobs. Fewer are tried while its provider is failing.
_CALLS_AT_ONCE, _PROBES, _CHECKS_AT_ONCE = 8, 2, 200


async def find_due(db: Database, lease: int, tx: Tx) -> Found:
    return {row.id: partial(work, db, row.id, lease) for row in await monitors.due(tx, db.now())}


async def work(db: Database, monitor_id: int, lease: int) -> None:
    """Until nothing is due, unless another worker has it. `lease` is in nanoseconds."""
    async with db.write() as tx:
        if (claimed := await monitors.claim(tx, monitor_id, db.now(), db.now() + lease)) is None:
            return
        caller = await for_work(
            tx, claimed.dataset_id, creator=Creator.model_validate(claimed, from_attributes=True)
        )
    async with AsyncExitStack() as closing:
        await _Hold(db, caller, claimed, lease, Scorers(closing)).work()


@dataclass
class _Hold:
    _db: Database
    _caller: Caller
    _claimed: MonitorRow
    _lease: int
    _scorers: Scorers
    # With the ids of their traces.
    _flying: dict[asyncio.Task[list[Outcome]], list[str]] = field(default_factory=dict)
    _is_scanning: bool = False

    async def work(self) -> None:
        try:
            while await self._round():
                await asyncio.sleep(BREATH_SECONDS)
                if self._flying and not self._is_scanning:
                    renew_in = self._lease / SECOND / 5
                    await asyncio.wait(self._flying, timeout=renew_in, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            with suppress(Unavailable):
                async with RunWriter.open(self._db, self._caller) as writer:
                    await self._store(writer, until=0)
            raise
        finally:
            for task in self._flying:
                task.cancel()
            await asyncio.gather(*self._flying, return_exceptions=True)

    async def _round(self) -> bool:
        """Stores what is done and begins more. Returns whether the hold goes on."""
        async with RunWriter.open(self._db, self._caller) as writer:
            if (monitor := await self._store(writer, writer.now + self._lease)) is None:
                return False
            monitor, steps, self._is_scanning = await intake.begin_day(writer, monitor), [], False
            if monitor.enabled and monitor.retry_at <= writer.now:
                monitor = await intake.scan(writer, monitor)
                self._is_scanning = monitor.scanned_at is not None
                if tasks := await self._next(writer, monitor):
                    try:
                        steps = await self._scorers.steps(writer, monitor, tasks)
                    except Invalid as fault:
                        monitor = await outcomes.set_back(writer, monitor, fault)
            if not (steps or self._is_scanning or self._flying):
                await self._release(writer, monitor)
                return False
        # Only now, since the calls are counted before they are made.
        self._flying |= {asyncio.create_task(step.take()): step.trace_ids for step in steps}
        return True

    async def _store(self, writer: RunWriter, until: int) -> MonitorRow | None:
        if (monitor := await monitors.hold(writer.tx, self._claimed, until)) is None:
            return None
        done = [task for task in self._flying if task.done()]
        for task in done:
            del self._flying[task]
        return await outcomes.store(writer, monitor, [outcome for task in done for outcome in task.result()])

    async def _next(self, writer: RunWriter, monitor: MonitorRow) -> Sequence[TaskRow]:
        busy = [trace_id for trace_ids in self._flying.values() for trace_id in trace_ids]
        at_once = (_PROBES if monitor.setbacks else _CALLS_AT_ONCE) if monitor.judge else _CHECKS_AT_ONCE
        for queued_since, left in _turns(monitor):
            while (room := min(at_once - len(busy), left)) > 0:
                tasks = await monitors.next_tasks(writer.tx, monitor.id, writer.now, queued_since, busy, room)
                # A run may have named them since.
                if replayed := await replays.among(
                    writer.tx, monitor.dataset_id, [t.trace_id for t in tasks]
                ):
                    await monitors.drop_tasks(writer.tx, monitor.id, replayed)
                elif tasks:
                    return tasks
                else:
                    break
        return []

    async def _release(self, writer: RunWriter, monitor: MonitorRow) -> None:
        await intake.fill_room(writer, monitor)
        times = [] if monitor.scanned_at is None else [0]
        for queued_since, left in _turns(monitor):
            if (due_at := await monitors.next_due(writer.tx, monitor.id, queued_since)) is not None:
                times.append(due_at if left > 0 else (monitor.day + 1) * DAY)
        await monitors.change(writer.tx, monitor.id, due_at=min(times, default=None), lease_until=0)


def _turns(monitor: MonitorRow) -> list[tuple[int, int]]:
    """The calls left for the tasks queued since a time. Those of earlier days leave half to today's."""
    if monitor.judge is None:
        return [(0, _CHECKS_AT_ONCE)]
    limit, calls = monitor.daily_limit, monitor.calls
    return [(monitor.day * DAY, limit - calls), (0, (limit + 1) // 2 - calls)]
