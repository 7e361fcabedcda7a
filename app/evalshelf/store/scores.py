"""Scores."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import Insert, bindparam, case, false, func, select

from evalshelf.contracts.review import ScoreQuery
from evalshelf.rules.passing import Scale
from evalshelf.rules.tally import ScoreFact
from evalshelf.rules.windows import DAY
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import ScoreRow, table

scores = table(ScoreRow)
_KEY = ("run_pk", "case_id", "trial", "name", "source", "span_id")


class Day(NamedTuple):
    name: str
    day: int
    results: int
    passes: int
    failures: int
    errors: int
    mean: float | None


def _replacing(tx: Tx, only_newer: bool) -> Insert:
    statement = sql.insert(tx, scores)
    replaced = {c.name: statement.excluded[c.name] for c in scores.c if c.name not in (*_KEY, "id")}
    newer = statement.excluded.created_at > scores.c.created_at if only_newer else None
    return statement.on_conflict_do_update(index_elements=_KEY, set_=replaced, where=newer)


async def put_in_run(tx: Tx, rows: Sequence[sql.Values]) -> None:
    await sql.add_all(tx, _replacing(tx, only_newer=False), rows)


async def put_if_newer(tx: Tx, rows: Sequence[sql.Values]) -> bool:
    """For records that carry their own time, and may be resent out of order. Returns whether any was new."""
    statement = _replacing(tx, only_newer=True).returning(scores.c.id)
    return bool(rows) and bool((await tx.execute(statement, rows)).all())


async def add_in_production(tx: Tx, rows: Sequence[sql.Values]) -> None:
    await sql.add_new(tx, scores, rows)


async def replace(tx: Tx, row: sql.Values) -> ScoreRow:
    """Adds one score, in place of any from the same source on the same subject."""
    key = _KEY if row["run_pk"] else ("dataset_id", "trace_id", "run_pk", "name", "source", "span_id")
    await tx.execute(scores.delete().where(*(scores.c[name] == row[name] for name in key)))
    return cast(ScoreRow, await sql.add(tx, scores, row))


async def take(tx: Tx, dataset_id: int, score_id: int) -> ScoreRow | None:
    """Deletes the score, and returns it."""
    statement = scores.delete().where(scores.c.dataset_id == dataset_id, scores.c.id == score_id)
    return cast(ScoreRow | None, await sql.first(tx, statement.returning(scores)))


async def page(tx: Tx, dataset_id: int, run_pk: int | None, wanted: ScoreQuery) -> tuple[int, list[ScoreRow]]:
    exact = {
        "dataset_id": dataset_id,
        "run_pk": run_pk,
        "user_email": wanted.user_email and wanted.user_email.lower(),
    }
    exact |= wanted.model_dump(include={"case_id", "trace_id", "name", "source"})
    query = scores.select().where(
        *(scores.c[name] == value for name, value in exact.items() if value is not None)
    )
    return await sql.page(tx, query.order_by(scores.c.id.desc()), wanted)


async def trials_marked(tx: Tx, run_pk: int, mark: str) -> set[tuple[str, int]]:
    query = select(scores.c.case_id, scores.c.trial).where(scores.c.run_pk == run_pk, scores.c.digest == mark)
    return set(map(tuple, await sql.every(tx, query)))


async def cases_scored_by_people(tx: Tx, run_pk: int) -> list[str]:
    query = select(scores.c.case_id).where(scores.c.run_pk == run_pk, scores.c.source == "human")
    return await sql.column(tx, query.distinct())


async def facts(tx: Tx, run_pk: int, case_ids: Collection[str] | None = None) -> list[ScoreFact]:
    c = scores.c
    query = select(c.case_id, c.trial, c.name, c.value, c.passed, c.error.is_not(None), c.source)
    query = query.where(c.run_pk == run_pk)
    return await (sql.tuples(tx, query) if case_ids is None else sql.every_in(tx, query, c.case_id, case_ids))


async def decided_off_scale(tx: Tx, run_pk: int) -> list[str]:
    """Evaluators whose verdict came from a number outside 0 to 1."""
    off_scale = scores.c.number_decides & ~scores.c.value.between(0, 1)
    return await sql.column(tx, select(scores.c.name).where(scores.c.run_pk == run_pk, off_scale).distinct())


async def of_cases(tx: Tx, run_pk: int, case_ids: Collection[str]) -> list[ScoreRow]:
    query = (
        scores.select()
        .where(scores.c.run_pk == run_pk)
        .order_by(scores.c.case_id, scores.c.trial, scores.c.name)
    )
    return await sql.every_in(tx, query, scores.c.case_id, case_ids)


async def of_traces(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[ScoreRow]:
    query = scores.select().where(scores.c.dataset_id == dataset_id)
    rows = await sql.every_in(tx, query, scores.c.trace_id, trace_ids)
    return sorted(rows, key=lambda row: (row.name, row.created_at))


async def reattribute(tx: Tx, rows: Sequence[sql.Values]) -> None:
    """Each row has `score_id`, and the agent and version columns."""
    if rows:
        await tx.execute(scores.update().where(scores.c.id == bindparam("score_id")), rows)


async def redecide(tx: Tx, dataset_id: int, name: str, scale: Scale) -> list[int]:
    """Applies a new scale, and returns the runs that this evaluator scored."""
    own = scores.c.dataset_id == dataset_id, scores.c.name == name
    await tx.execute(
        scores.update().where(*own, scores.c.number_decides).values(passed=scale.passes(scores.c.value))
    )
    return await sql.column(tx, select(scores.c.run_pk).where(*own, scores.c.run_pk.is_not(None)).distinct())


async def production_days(
    tx: Tx, dataset_id: int, names: Collection[str], since: int, agent: str | None
) -> list[Day]:
    c = scores.c
    day = (c.created_at // DAY).label("day")
    counts: list[Any] = [func.count(case((is_so, 1))) for is_so in (c.passed, c.passed == false())]
    mean = func.avg(case((c.error.is_(None), c.value)))
    query = select(c.name, day, func.count(), *counts, func.count(c.error), mean)
    query = query.where(c.dataset_id == dataset_id, c.run_pk.is_(None), c.created_at >= since)
    if agent is not None:
        query = query.where(c.agent == agent)
    rows = await sql.every_in(tx, query.group_by(c.name, day).order_by(day), c.name, names)
    return list(map(Day._make, rows))
