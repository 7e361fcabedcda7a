"""The traces and production scores that have arrived, and that a worker has yet to settle."""

from collections.abc import Collection, Mapping
from functools import cache
from itertools import takewhile
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, bindparam, exists, select, text

from evalshelf.rules.traces.span_tree import Lack
from evalshelf.store import sql
from evalshelf.store.accounts import datasets
from evalshelf.store.database import Tx
from evalshelf.store.spans import scores, spans, traces
from evalshelf.store.tables.runs import UNSEEN
from evalshelf.store.tables.traces import UNSETTLED


class Outline(NamedTuple):
    """A trace without its texts and calls."""

    trace_id: str
    agent: str | None
    agent_span_id: str | None
    start_at: int
    end_at: int
    model: str | None
    usage: str | None
    lacks: Lack | None
    changed_at: int | None
    counted: str | None
    crashed: bool
    has_answer: bool


class Arrival(NamedTuple):
    """Of a production score, what alerts need."""

    id: int
    trace_id: str | None
    response_id: str | None
    name: str
    agent: str
    source: str
    value: float | None
    label: str | None
    passed: bool | None
    number_decides: bool
    judge_version: int
    monitor: str | None
    created_at: int
    arrived_at: int | None
    counted: bool


OUTLINE = [
    *(traces.c[name] for name in Outline._fields[:-2]),
    *(part.is_not(None) for part in (traces.c.agent_error, traces.c.answer)),
]
_SCORE = [scores.c[name] for name in Arrival._fields]


class Deadlines(NamedTuple):
    """What last changed by then has waited long enough."""

    whole: int
    # For a trace that lacks its root, or a score that lacks its trace.
    partial: int


def _is_quiet(dataset_id: Any, by: Deadlines) -> Any:
    c = traces.c
    has_waited = (c.changed_at <= by.whole) & (c.lacks.is_(None) | (c.changed_at <= by.partial))
    return (c.dataset_id == dataset_id) & text(UNSETTLED) & has_waited


def _is_ready(by: Deadlines) -> Any:
    """A score waits for its trace, which says whose it is, and whether it is a replay."""
    c = scores.c
    is_settled = exists().where(
        traces.c.dataset_id == c.dataset_id, traces.c.trace_id == c.trace_id, traces.c.changed_at.is_(None)
    )
    return (c.arrived_at <= by.partial) | is_settled


def _in_line(dataset_id: Any, *columns: Any) -> Any:
    query = select(*columns).where(scores.c.dataset_id == dataset_id, text(UNSEEN))
    return query.order_by(scores.c.arrived_at, scores.c.id)


@cache
def _due() -> Any:
    """Built once, since an idle worker asks it every second."""
    by = Deadlines._make(bindparam(name, type_=BigInteger) for name in Deadlines._fields)
    first_score = _in_line(datasets.c.id, _is_ready(by)).limit(1).scalar_subquery()
    return select(datasets.c.id).where(exists().where(_is_quiet(datasets.c.id, by)) | first_score)


async def due_datasets(tx: Tx, by: Deadlines) -> list[int]:
    return list(await tx.scalars(_due(), by._asdict()))


async def quiet_traces(tx: Tx, dataset_id: int, by: Deadlines, limit: int) -> list[Outline]:
    query = select(*OUTLINE).where(_is_quiet(dataset_id, by))
    rows = await sql.tuples(tx, query.order_by(traces.c.changed_at, traces.c.start_at).limit(limit))
    return list(map(Outline._make, rows))


async def count_traces(tx: Tx, dataset_id: int, most: int) -> int:
    query = select(traces.c.changed_at).where(traces.c.dataset_id == dataset_id, text(UNSETTLED))
    return await sql.count(tx, query.limit(most))


async def heads(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, tuple[str | None, str]]:
    """The version on each one's agent span, and the digest of that span's resource and scope."""
    same = [spans.c.dataset_id == dataset_id, spans.c.trace_id == traces.c.trace_id]
    query = select(traces.c.trace_id, spans.c.version, spans.c.origin).where(
        traces.c.dataset_id == dataset_id, *same, spans.c.span_id == traces.c.agent_span_id
    )
    rows = await sql.tuples_in(tx, query, traces.c.trace_id, trace_ids)
    return {trace_id: (version, origin) for trace_id, version, origin in rows}


async def settle(tx: Tx, dataset_id: int, counted: Mapping[str, str | None]) -> None:
    one = traces.update().where(traces.c.dataset_id == dataset_id, traces.c.trace_id == bindparam("settled"))
    if rows := [{"settled": trace_id, "counted": visit} for trace_id, visit in counted.items()]:
        await tx.execute(one.values(changed_at=None), rows)


async def touch(tx: Tx, dataset_id: int, trace_ids: Collection[str], now: int) -> None:
    """Those that were counted are settled again."""
    if trace_ids:
        c = traces.c
        these = c.dataset_id == dataset_id, sql.among(tx, c.trace_id, trace_ids), c.counted.is_not(None)
        await tx.execute(traces.update().where(*these).values(changed_at=now))


async def visits(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[str]:
    query = select(traces.c.counted).where(traces.c.dataset_id == dataset_id, traces.c.counted.is_not(None))
    return [visit for (visit,) in await sql.tuples_in(tx, query, traces.c.trace_id, trace_ids)]


async def last_visit(tx: Tx, dataset_id: int, agent: str) -> str | None:
    """Among its last thousand traces, since a large run may have come after."""
    last = select(traces.c.counted, traces.c.start_at).filter_by(dataset_id=dataset_id, agent=agent)
    c = last.order_by(traces.c.start_at.desc()).limit(1_000).subquery().c
    query = select(c.counted).where(c.counted.is_not(None)).order_by(c.start_at.desc())
    return next(iter(await sql.column(tx, query.limit(1))), None)


async def ready_scores(tx: Tx, dataset_id: int, by: Deadlines, limit: int) -> list[Arrival]:
    """In the order in which they came: none overtakes one that still waits."""
    rows = await sql.tuples(tx, _in_line(dataset_id, _is_ready(by), *_SCORE).limit(limit))
    return [Arrival._make(row[1:]) for row in takewhile(itemgetter(0), rows)]


async def scores_of(
    tx: Tx, dataset_id: int, trace_ids: Collection[str], but: Collection[int] = ()
) -> list[Arrival]:
    """Those that count, or may yet."""
    c = scores.c
    query = select(*_SCORE).where(
        c.dataset_id == dataset_id, c.counted | text(UNSEEN), ~sql.among(tx, c.id, but)
    )
    return list(map(Arrival._make, await sql.tuples_in(tx, query, c.trace_id, trace_ids)))
