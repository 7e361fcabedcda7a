"""Reading traces."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from evalshelf.contracts.base import Page, moment
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.scores import Score
from evalshelf.contracts.traces import (
    Session,
    SessionQuery,
    TraceQuery,
    TraceSummary,
    Turn,
)
from evalshelf.rules.common import windows
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.calls import from_stored, names_of
from evalshelf.rules.costs.usage import UNREPORTED, summed, unpacked
from evalshelf.services.common.prices import prices_for
from evalshelf.services.runs.trials import ranked, score_contracts
from evalshelf.services.traces import large
from evalshelf.store import scores, trace_lists, traces
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import TraceRow

MS = 1e6
_COPIED = TraceSummary.model_fields.keys() & TraceRow.model_fields.keys()


async def page(db: Database, caller: Caller, wanted: TraceQuery) -> Page[TraceSummary]:
    caller.require("traces:read")
    if wanted.failing_evaluator is not None:
        caller.require("evals:read")
    window = windows.between(wanted.start, wanted.end, db.now()) if wanted.start or wanted.end else None
    await large.catch_up(db, caller)
    async with db.read() as tx:
        count, rows = await trace_lists.page(tx, caller.dataset_id, wanted, window)
        return Page(count=count, results=[TraceSummary(**one) for one in await _summaries(tx, caller, rows)])


async def with_ids(db: Database, caller: Caller, trace_ids: Collection[str]) -> dict[str, Turn]:
    caller.require("traces:read")
    await large.catch_up(db, caller, trace_ids)
    async with db.read() as tx:
        rows = list((await traces.with_ids(tx, caller.dataset_id, trace_ids)).values())
        return {one.trace_id: one for one in await _turns(tx, caller, rows)}


async def session(db: Database, caller: Caller, wanted: SessionQuery) -> Session:
    """Oldest first."""
    caller.require("traces:read")
    await large.catch_up(db, caller)
    async with db.read() as tx:
        count, rows = await traces.session_page(tx, caller.dataset_id, wanted.id, wanted)
        if not count:
            raise NotFound(f"The dataset {caller.dataset} has no traces of the session {wanted.id!r}.")
        began, each = await traces.session_usage(tx, caller.dataset_id, wanted.id)
        usage = summed([use for of_turn in each for use in of_turn or [UNREPORTED]]) if any(each) else ()
        total = (await prices_for(tx, caller, [usage])).metered(usage, moment(began), "turn")
        return Session(count=count, results=await _turns(tx, caller, rows), **total)


async def agents(db: Database, caller: Caller) -> list[str]:
    caller.require("traces:read")
    async with db.read() as tx:
        return await traces.agents(tx, caller.dataset_id)


async def turn(db: Database, caller: Caller, trace_id: str) -> Turn:
    caller.require("traces:read")
    await large.catch_up(db, caller, [trace_id.lower()])
    async with db.read() as tx:
        return await turn_in(tx, caller, trace_id)


async def turn_in(tx: Tx, caller: Caller, trace_id: str) -> Turn:
    return (await _turns(tx, caller, [await find(tx, caller, trace_id)]))[0]


async def find(tx: Tx, caller: Caller, trace_id: str) -> TraceRow:
    for row in (await traces.with_ids(tx, caller.dataset_id, [trace_id.lower()])).values():
        return row
    raise NotFound(f"The dataset {caller.dataset} has no spans of the trace {trace_id.lower()}.")


async def _scores(tx: Tx, caller: Caller, trace_ids: Collection[str]) -> dict[str | None, list[Score]]:
    found = defaultdict(list)
    rows = await scores.of_traces(tx, caller.dataset_id, trace_ids if caller.may("evals:read") else [])
    for score in await score_contracts(tx, rows):
        found[score.trace_id].append(score)
    return defaultdict(list, {trace_id: ranked(given) for trace_id, given in found.items()})


async def _summaries(tx: Tx, caller: Caller, rows: Sequence[TraceRow]) -> list[dict[str, Any]]:
    given = await _scores(tx, caller, [row.trace_id for row in rows])
    usages = [unpacked(row.usage) for row in rows]
    prices = await prices_for(tx, caller, usages)
    return [
        {name: getattr(row, name) for name in _COPIED}
        | prices.priced(usage, moment(row.start_at))
        | {
            "started_at": moment(row.start_at),
            "duration_ms": (row.end_at - row.start_at) / MS,
            "scores": given[row.trace_id],
            "origin": "replay" if row.is_replay else "production",
        }
        for row, usage in zip(rows, usages, strict=True)
    ]


async def _turns(tx: Tx, caller: Caller, rows: Sequence[TraceRow]) -> list[Turn]:
    calls = [from_stored(row.tool_calls) for row in rows]
    return [
        Turn(**summary, tools=names_of(made), tool_calls=made)
        for summary, made in zip(await _summaries(tx, caller, rows), calls, strict=True)
    ]
