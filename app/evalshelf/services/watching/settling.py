"""Takes up the traces and scores that have gone quiet, for the daily totals, the monitors and the alerts."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

from evalshelf.rules.common.access import Caller
from evalshelf.rules.traces.traffic import Visit, visit_in
from evalshelf.services.common.callers import for_work
from evalshelf.services.common.chores import BREATH_SECONDS, Found
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces import large, traffic
from evalshelf.services.watching import intake, watches
from evalshelf.store import monitors, replays, unsettled
from evalshelf.store.database import Database, Tx
from evalshelf.store.unsettled import Arrival, Deadlines

# Each batch is a short transaction of its own, so that ingest goes on beside it.
_TRACES, _SCORES = 500, 1_000
# Then other datasets get their turn.
_BATCHES = 50


def _deadlines(now: int, quiet: int) -> Deadlines:
    return Deadlines(now - quiet, now - 2 * quiet)


async def find_due(db: Database, quiet: int, tx: Tx) -> Found:
    due = await unsettled.due_datasets(tx, _deadlines(db.now(), quiet))
    return {dataset_id: partial(settle, db, await for_work(tx, dataset_id), quiet) for dataset_id in due}


async def settle(db: Database, caller: Caller, quiet: int) -> None:
    """`quiet` is how long a whole trace must have been so, in nanoseconds."""
    for _ in range(_BATCHES):
        async with RunWriter.open(db, caller) as writer:
            by = _deadlines(writer.now, quiet)
            is_full = [
                await _settle_traces(writer, by) == _TRACES,
                await _settle_scores(writer, by) == _SCORES,
            ]
        if not any(is_full):
            return
        await asyncio.sleep(BREATH_SECONDS)


async def _settle_traces(writer: RunWriter, by: Deadlines) -> int:
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    rows = await unsettled.quiet_traces(tx, dataset_id, by, _TRACES)
    while await large.add_up(writer, [row.trace_id for row in rows]):
        rows = await unsettled.quiet_traces(tx, dataset_id, by, _TRACES)
    if not rows:
        return 0
    replayed = await replays.among(tx, dataset_id, [row.trace_id for row in rows])
    now = await traffic.visits(tx, dataset_id, [row for row in rows if row.trace_id not in replayed])
    was = {row.trace_id: visit_in(row.counted) for row in rows if row.counted}
    await traffic.change(tx, dataset_id, now.values(), was.values())
    await unsettled.settle(
        tx, dataset_id, dict.fromkeys(row.trace_id for row in rows) | {i: v.packed() for i, v in now.items()}
    )
    mistaken = await unsettled.scores_of(tx, dataset_id, replayed)
    await writer.see_production([], [score.id for score in mistaken])
    real = [row for row in rows if row.trace_id in now]
    await watches.see_traces(
        writer, [row for row in real if _is_news(now[row.trace_id], was.get(row.trace_id))]
    )
    for monitor in await monitors.listed(tx, dataset_id) if real else ():
        if monitor.enabled:
            await intake.offer(writer, monitor, [row for row in real if row.agent == monitor.agent])
    return len(rows)


def _is_news(now: Visit, was: Visit | None) -> bool:
    """A trace counts once, unless its late spans show a crash, or another agent."""
    return was is None or was.slot.agent != now.slot.agent or now.crashed > was.crashed


async def _settle_scores(writer: RunWriter, by: Deadlines) -> int:
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    if not (rows := await unsettled.ready_scores(tx, dataset_id, by, _SCORES)):
        return 0
    trace_ids = {row.trace_id for row in rows if row.trace_id}
    replayed = await replays.among(tx, dataset_id, trace_ids)
    alike: dict[Hashable, list[Arrival]] = defaultdict(list)
    for row in rows:
        alike[row.trace_id or row.response_id or row.id, row.name].append(row)
    for row in await unsettled.scores_of(tx, dataset_id, trace_ids, but=[row.id for row in rows]):
        if (key := (row.trace_id, row.name)) in alike:
            alike[key].append(row)
    counted = {row.id: row for row in map(_telling, alike.values()) if row and row.trace_id not in replayed}
    others = [row.id for group in alike.values() for row in group if not (row.counted or row.id in counted)]
    await writer.see_production(counted, others)
    await watches.see_scores(writer, list(counted.values()))
    return len(rows)


def _telling(scores: Sequence[Arrival]) -> Arrival | None:
    """A trace counts once for an evaluator: as failed, if any of the verdicts that have come by now fails."""
    found = None
    for score in scores:
        if score.counted:
            return None
        if score.passed is not None and (found is None or (found.passed and not score.passed)):
            found = score
    return found
