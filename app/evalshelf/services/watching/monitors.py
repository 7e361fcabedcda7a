"""Adds, reads, changes and deletes monitors."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.base import Page, moment
from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.monitors import Monitor, MonitorPatch, MonitorQuery, NewMonitor
from evalshelf.contracts.validation import parse
from evalshelf.rules.common import windows
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs.usage import unpacked
from evalshelf.rules.scoring import names
from evalshelf.rules.scoring.judge_versions import readings
from evalshelf.rules.traces.filters import compile_filters
from evalshelf.services.common import authorship, links
from evalshelf.services.common.prices import prices_for
from evalshelf.services.grading import judge_versions
from evalshelf.services.runs.evaluators import inherit
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.watching import intake, watches
from evalshelf.services.watching.lookup import find_monitor
from evalshelf.store import evaluators, monitors, traces
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import MonitorRow

_OWN = NewMonitor.model_fields.keys() - {"since"}
_COPIED = _OWN | {"id", "scored", "errors", "last_error", "trouble"}


async def page(db: Database, caller: Caller, wanted: MonitorQuery) -> Page[Monitor]:
    """Oldest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        rows = [
            row for row in await monitors.listed(tx, caller.dataset_id) if wanted.agent in (None, row.agent)
        ]
        return Page(count=len(rows), results=await _contracts(tx, caller, db.now(), wanted.cut(rows)))


async def get(db: Database, caller: Caller, monitor_id: int) -> Monitor:
    caller.require("evals:read")
    async with db.read() as tx:
        return (await _contracts(tx, caller, db.now(), [await find_monitor(tx, caller, monitor_id)]))[0]


async def create(db: Database, caller: Caller, new: NewMonitor) -> Monitor:
    # A judge's reasoning can quote the trace.
    caller.require("evals:write", "traces:read")
    async with RunWriter.open(db, caller) as writer:
        tx, now = writer.tx, writer.now
        others = await monitors.listed(tx, caller.dataset_id)
        if len(others) >= limits.MONITORS:
            raise Invalid(f"A dataset has at most {limits.MONITORS} monitors.")
        values = await _checked(writer, new, others, with_judge=True) | _scan_from(since_of(new, now))
        row = await monitors.add(
            tx, caller.dataset_id, authorship.stamp(caller, now), started_at=now, **values
        )
        return (await _contracts(tx, caller, now, [row]))[0]


async def change(db: Database, caller: Caller, monitor_id: int, patch: MonitorPatch) -> Monitor:
    caller.require("evals:write", "traces:read")
    async with RunWriter.open(db, caller) as writer:
        tx, now = writer.tx, writer.now
        old, given = await find_monitor(tx, caller, monitor_id), patch.model_dump(exclude_none=True)
        kept = {name: getattr(old, name) for name in _OWN}
        if given.keys() & {"judge", "check"}:
            kept |= {"judge": None, "check": None}
        new = parse(NewMonitor, kept | given)
        others = [row for row in await monitors.listed(tx, caller.dataset_id) if row.id != old.id]
        # One whose judge is gone can still be paused.
        values = await _checked(
            writer, new, others, with_judge=(new.judge, new.name) != (old.judge, old.name)
        )
        changed = {name for name, value in values.items() if value != getattr(old, name)}
        if changed & {"name", "agent", "judge", "check", "filters"}:
            await watches.forget_monitor(writer, old)
            values |= {"revision": old.revision + 1, "trouble": None, "setbacks": 0}
        if "agent" in changed:
            await monitors.drop_tasks(tx, old.id, None)
        if "agent" in changed or new.enabled > old.enabled:
            values["started_at"] = now
        if "since" in patch.model_fields_set:
            values |= _scan_from(since_of(new, now))
        row = await monitors.change(tx, old.id, **values | {"due_at": 0, "retry_at": 0})
        return (await _contracts(tx, caller, now, [row]))[0]


async def delete(db: Database, caller: Caller, monitor_id: int) -> None:
    """Its scores stay."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        row = await find_monitor(writer.tx, caller, monitor_id)
        await monitors.delete(writer.tx, row.id)
        await watches.forget_monitor(writer, row)


def since_of(new: NewMonitor, now: int) -> int | None:
    return windows.past(new.since, now, "since") if new.since else None


def _scan_from(since: int | None) -> dict[str, Any]:
    return {
        "since": since,
        "scanned_at": None if since is None else windows.END_OF_TIME,
        "scanned_id": None,
        "due_at": 0,
    }


async def _checked(
    writer: RunWriter, new: NewMonitor, others: Sequence[MonitorRow], with_judge: bool
) -> dict[str, Any]:
    """Its columns. Its name becomes an evaluator, with the judge's scale unless it has one."""
    tx, caller = writer.tx, writer.caller
    compile_filters(new.filters)
    name = await evaluators.spelling(tx, caller.dataset_id, new.name)
    if any((other.agent, other.name) == (new.agent, name) for other in others):
        raise Conflict(f"{new.agent} has a monitor named {name!r} already.")
    if new.judge and with_judge:
        chosen = await judge_versions.referred_to(tx, caller, new.judge, "judge")
        await inherit(writer, name, chosen.name)
        if (own := (await evaluators.scales(tx, caller.dataset_id)).get(name)) and not own.is_within_unit:
            raise Invalid.at("name", f"{name} has a scale outside 0 to 1, which a judge cannot score on")
    await evaluators.register(tx, caller.dataset_id, [name])
    return new.model_dump(mode="json", include=_OWN) | {"name": name}


async def _contracts(tx: Tx, caller: Caller, now: int, rows: Sequence[MonitorRow]) -> list[Monitor]:
    states = await monitors.states(tx, [row.id for row in rows])
    prices = await prices_for(tx, caller, (unpacked(row.usage) for row in rows))
    agents = await traces.agents(tx, caller.dataset_id) if rows else []
    saved = (
        [row.name for row in await evaluators.listed(tx, caller.dataset_id) if row.criteria] if rows else []
    )
    return [
        Monitor(
            warnings=_warnings(row, agents, saved),
            **{name: getattr(row, name) for name in _COPIED},
            **authorship.shown(row),
            **prices.priced(unpacked(row.usage), moment(now)),
            since=None if row.since is None else moment(row.since),
            waiting=states[row.id].pop("waiting", 0),
            skipped=(skips := Counter(row.skipped) + Counter[str](states[row.id])).total(),
            skipped_because=dict(skips),
            calls_today=intake.calls_today(row, now),
            links=links.of_monitor(caller, row.id),
        )
        for row in rows
    ]


def _warnings(row: MonitorRow, agents: Sequence[str], saved: Sequence[str]) -> list[str]:
    meant = readings(row.judge) if row.judge else []
    applies = {
        f"No trace is of the agent {row.agent!r} yet.": row.agent not in agents,
        f"No rubric is saved as {row.judge!r} any more.": meant
        and not any(version or names.spelling(name, saved) in saved for name, version in meant),
        "Its sample is 0.": not row.sample,
    }
    return [text for text, is_so in applies.items() if is_so]
