"""Lists alerts, explains one, and closes one by hand."""

import asyncio
from collections.abc import Sequence

from evalshelf.contracts.alerts import Alert, AlertDetail, AlertQuery, Stretch
from evalshelf.contracts.base import Page, moment
from evalshelf.rules.common import statistics
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.calls import from_stored
from evalshelf.rules.common.wording import plural
from evalshelf.rules.compare.causes.traits import Attempt
from evalshelf.rules.traces.traffic import visit_in
from evalshelf.rules.watching import episodes
from evalshelf.rules.watching.episodes import Sighted
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.watching import watches
from evalshelf.services.watching.lookup import alert_contract, find_alert
from evalshelf.store import alerts, evaluators, traces
from evalshelf.store.alerts import Outcome
from evalshelf.store.database import Database, Tx

# So many are read before the start, and after it: the first half of them, and the last.
_READ = 600
_STRETCHES, _LEAST_IN_A_STRETCH = 24, 20


async def page(db: Database, caller: Caller, wanted: AlertQuery) -> Page[Alert]:
    """The open ones first, and the newest of each."""
    caller.require("evals:read")
    async with db.read() as tx:
        if wanted.evaluator:
            name = await evaluators.spelling(tx, caller.dataset_id, wanted.evaluator)
            wanted = wanted.model_copy(update={"evaluator": name})
        count, rows = await alerts.page(tx, caller.dataset_id, wanted)
    return Page(count=count, results=[alert_contract(caller, row) for row in rows])


async def count_open(db: Database, caller: Caller) -> int:
    if not caller.may("evals:read"):
        return 0
    async with db.read() as tx:
        return sum((await alerts.open_by_agent(tx, caller.dataset_id)).values())


async def close(db: Database, caller: Caller, alert_id: int) -> Alert:
    """Takes today's rate for the usual one, once it is learnt. One that is closed stays as it is."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        if (row := await find_alert(writer.tx, caller, alert_id)).closed_at is None:
            await watches.start_afresh(writer, row.agent, row.evaluator or watches.CRASHES, "by_hand")
        return alert_contract(caller, await find_alert(writer.tx, caller, alert_id))


async def get(db: Database, caller: Caller, alert_id: int) -> AlertDetail:
    caller.require("evals:read")
    async with db.read() as tx:
        row = await find_alert(tx, caller, alert_id)
        # No more than taught the usual rate, since a judge before that may have been another.
        before = await alerts.outcomes(tx, row, (0, row.started_at - 1), min(_READ, row.before_count), True)
        window = row.started_at, row.last_at
        ends = [await alerts.outcomes(tx, row, window, _READ // 2, newest) for newest in (False, True)]
        since = sorted({*ends[0], *ends[1]})
        seen_before, seen_since = [await _sighted(tx, caller, side) for side in (before, since)]
    size = max(_LEAST_IN_A_STRETCH, (len(before) + len(since)) // _STRETCHES)
    failing = [one.trace_id for one in reversed(seen_since) if one.failed]
    notes = []
    if len(since) == _READ < row.after_count:
        notes.append(f"Of the {row.after_count:,} traces since, the first and last {_READ // 2} are read.")
    if (lacking := sum(not one.passed for one in since) - len(failing)) and caller.may("traces:read"):
        notes.append(f"No spans are stored of {plural(lacking, 'failing trace')}.")
    return AlertDetail(
        **dict(alert_contract(caller, row)),
        trend=_stretches(before, size, False) + _stretches(since, size, True),
        # What came after it opened is more likely the fix.
        changes=episodes.changes(seen_before, seen_since[: row.opening_count]),
        causes=await asyncio.to_thread(episodes.causes, seen_before, seen_since),
        trace_ids=failing,
        note=" ".join(notes) or None,
    )


async def _sighted(tx: Tx, caller: Caller, outcomes: Sequence[Outcome]) -> list[Sighted]:
    ids = [one.trace_id for one in outcomes if one.trace_id and caller.may("traces:read")]
    rows, found = await traces.with_ids(tx, caller.dataset_id, ids), []
    for one in outcomes:
        if (row := rows.get(one.trace_id or "")) and row.counted:
            attempt = Attempt(crash=row.agent_error, output=row.answer, calls=from_stored(row.tool_calls))
            slot = visit_in(row.counted).slot
            found.append(
                Sighted(row.trace_id, row.start_at, not one.passed, slot.version, slot.model, attempt)
            )
    return found


def _stretches(outcomes: Sequence[Outcome], size: int, is_since: bool) -> list[Stretch]:
    parts, found = max(1, len(outcomes) // size), []
    for n in range(parts if outcomes else 0):
        part = outcomes[n * len(outcomes) // parts : (n + 1) * len(outcomes) // parts]
        passes = sum(one.passed for one in part)
        stretch = Stretch(
            began_at=moment(part[0].at),
            passes=passes,
            failures=len(part) - passes,
            pass_rate=passes / len(part),
            interval=statistics.wilson(passes / len(part), len(part)),
            is_since=is_since,
        )
        found.append(stretch)
    return found
