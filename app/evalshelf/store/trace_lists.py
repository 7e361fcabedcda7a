"""Finds traces. A trace's row is wide, so all but a search for text is answered from indexes alone."""

import re
from typing import Any

from sqlalchemy import UnaryExpression, custom_op, false, func, null, or_, select, text

from evalshelf.contracts.traces import TraceQuery
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json
from evalshelf.store.scores import fails_its_trace, scores
from evalshelf.store.spans import traces
from evalshelf.store.tables import TraceRow
from evalshelf.store.tables.traces import CRASHED, REPLAY
from evalshelf.store.traces import FACETS

_SORTS = {
    "duration": traces.c.end_at - traces.c.start_at,
    "tokens": traces.c.input_tokens + traces.c.output_tokens,
}
_UNSHOWN = "facets", "tool_calls", "later_calls", "lacks", "changed_at", "counted", "behind_since"
_BRIEF = select(*(column for column in traces.c if column.name not in _UNSHOWN))
_MAY_BE_IN_AN_ID = re.compile("[0-9a-fA-F]+")
# Up to so many that hold a text or fail are looked up by their ids. More are soon met among the newest.
_FEW = 3_000


async def page(
    tx: Tx, dataset_id: int, wanted: TraceQuery, window: tuple[int, int] | None
) -> tuple[int, list[TraceRow]]:
    """Without their calls."""
    c, fitting = traces.c, _conditions(tx, wanted, window)
    counted = in_dataset = c.dataset_id == dataset_id
    holding = []
    if words := (wanted.q or "").strip():
        parts = [c.input, c.answer, *[c.trace_id] * bool(_MAY_BE_IN_AN_ID.fullmatch(words))]
        fitting += [text(REPLAY)] * (wanted.origin == "replay")
        holding.append(or_(*(sql.contains(tx, part, words) for part in parts)))
        if not (
            window
            or wanted.session_id
            or wanted.origin == "replay"
            or wanted.errors
            or wanted.failing_evaluator
        ):
            # Reading the table from end to end is three times faster than by an index.
            counted = _unindexed(tx, c.dataset_id) == dataset_id
    among_all, one_by_one = _failing(dataset_id, wanted.failing_evaluator)
    ids = func.aggregate_strings(c.trace_id, " ") if words or among_all else null()
    count, listed = await sql.first(
        tx, select(func.count(), ids).where(counted, *fitting, *holding, *among_all)
    )
    if count <= wanted.offset:
        return count, []
    if listed and count <= _FEW:
        fitting, start = [sql.among(tx, c.trace_id, listed.split())], _unindexed(tx, c.start_at)
    else:
        # Left bare, PostgreSQL would take any text for rare, and read the whole table again.
        fitting += [func.coalesce(one, false()) for one in holding]
        fitting += one_by_one if wanted.sort == "time" else among_all
        start = c.start_at
    order = [] if wanted.sort == "time" else [_SORTS[wanted.sort].desc()]
    chosen = select(c.trace_id).where(in_dataset, *fitting).order_by(*order, start.desc(), c.trace_id)
    places = {
        trace_id: n
        for n, trace_id in enumerate(await sql.column(tx, chosen.limit(wanted.limit).offset(wanted.offset)))
    }
    rows = await sql.every_in(tx, _BRIEF.where(in_dataset), c.trace_id, places)
    return count, sorted(rows, key=lambda row: places[row.trace_id])


def _failing(dataset_id: int, evaluator: str | None) -> tuple[list[Any], list[Any]]:
    """The same condition twice: to find all such traces, and to try one."""
    if evaluator is None:
        return [], []
    fails = fails_its_trace(dataset_id, evaluator)
    return (
        [traces.c.trace_id.in_(select(scores.c.trace_id).where(*fails))],
        [sql.any_row(scores, *fails, scores.c.trace_id == traces.c.trace_id)],
    )


def _conditions(tx: Tx, wanted: TraceQuery, window: tuple[int, int] | None) -> list[Any]:
    c, found = traces.c, list[Any]()
    if wanted.origin != "any":
        found.append(c.is_replay if wanted.origin == "replay" else ~c.is_replay)
    if wanted.agent is not None:
        # The index by agent lacks the other columns.
        found.append(_unindexed(tx, c.agent) == wanted.agent)
    if wanted.session_id is not None:
        found.append(c.session_id == wanted.session_id)
    if window:
        found.append(c.start_at.between(*window))
    if wanted.min_duration_ms is not None:
        found.append(_SORTS["duration"] >= sql.typed(c.end_at, round(wanted.min_duration_ms * 1e6)))
    if wanted.errors:
        found.append(text(CRASHED))
    find = func.instr if tx.dialect.name == "sqlite" else func.strpos
    for pair in wanted.model_dump(include={*FACETS}, exclude_none=True).items():
        found.append(find(c.facets, to_json(pair)) > 0)
    return found


def _unindexed(tx: Tx, column: Any) -> Any:
    """SQLite keeps no statistics here, and would choose an index by its columns alone."""
    return (
        UnaryExpression(column, operator=custom_op("+"), type_=column.type)
        if tx.dialect.name == "sqlite"
        else column
    )
