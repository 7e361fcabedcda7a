"""Reads scores."""

from collections.abc import Collection
from typing import Any, NamedTuple, cast

from sqlalchemy import case, false, func, select

from evalshelf.contracts.review import ScoreQuery
from evalshelf.contracts.scores import DataType, ScoreSource
from evalshelf.rules.common.windows import DAY
from evalshelf.rules.runs.counting import ScoreFact
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import ScoreRow, table

scores = table(ScoreRow)


class ScoreValues(NamedTuple):
    dataset_id: int
    run_pk: int | None
    case_id: str | None
    trial: int | None
    name: str
    source: ScoreSource
    trace_id: str | None
    span_id: str
    digest: str | None
    evaluator: str | None
    value: float | None
    label: str | None
    explanation: str | None
    error: str | None
    passed: bool | None
    number_decides: bool
    data_type: DataType | None
    config_id: int | None
    agent: str
    agent_basis: int
    version: str
    version_basis: int
    username: str
    user_email: str
    user_full_name: str
    created_at: int


class Day(NamedTuple):
    name: str
    day: int
    results: int
    passes: int
    failures: int
    errors: int
    mean: float | None
    # The range of the numbers that decided a verdict.
    lowest: float | None
    highest: float | None


async def with_id(tx: Tx, dataset_id: int, score_id: int) -> ScoreRow | None:
    query = scores.select().where(scores.c.dataset_id == dataset_id, scores.c.id == score_id)
    return cast(ScoreRow | None, await sql.first(tx, query))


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


async def trials_marked(tx: Tx, run_pk: int, mark: str) -> set[TrialKey]:
    query = select(scores.c.case_id, scores.c.trial).where(scores.c.run_pk == run_pk, scores.c.digest == mark)
    return set(map(TrialKey._make, await sql.every(tx, query)))


async def cases_scored_by_people(tx: Tx, run_pk: int) -> list[str]:
    query = select(scores.c.case_id).where(scores.c.run_pk == run_pk, scores.c.source == "human")
    return await sql.column(tx, query.distinct())


async def facts(tx: Tx, run_pk: int, case_ids: Collection[str] | None = None) -> dict[str, list[ScoreFact]]:
    """By case id."""
    c = scores.c
    columns = c.trial, c.name, c.source, c.value, c.passed, c.error.is_not(None), c.number_decides, c.label
    query = select(c.case_id, *columns).where(c.run_pk == run_pk)
    return sql.grouped(await sql.tuples_in(tx, query, c.case_id, case_ids), ScoreFact._make)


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


async def production_days(
    tx: Tx, dataset_id: int, names: Collection[str], since: int, agent: str | None
) -> list[Day]:
    c = scores.c
    day = (c.created_at // DAY).label("day")
    counts: list[Any] = [func.count(case((is_so, 1))) for is_so in (c.passed, c.passed == false())]
    mean = func.avg(case((c.error.is_(None), c.value)))
    ends: list[Any] = [end(case((c.number_decides, c.value))) for end in (func.min, func.max)]
    query = select(c.name, day, func.count(), *counts, func.count(c.error), mean, *ends)
    query = query.where(c.dataset_id == dataset_id, c.run_pk.is_(None), c.created_at >= since)
    if agent is not None:
        query = query.where(c.agent == agent)
    rows = await sql.every_in(tx, query.group_by(c.name, day).order_by(day), c.name, names)
    return list(map(Day._make, rows))
