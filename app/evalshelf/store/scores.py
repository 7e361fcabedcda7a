"""Reads scores."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, case, false, func, or_, select, text

from evalshelf.contracts.scores import DataType, ScoreSource
from evalshelf.rules.runs.counting import SOURCE_RANK, ScoreFact
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.rules.runs.scorers import Scorer
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.tables import ScoreRow, table
from evalshelf.store.tables.runs import AWAITS_SPAN, DECIDING, SCORE_KEY

scores = table(ScoreRow)
# For some judges, the version to read in place of the one that stands in the run.
Versions = Mapping[str, int] | None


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
    judge_version: int
    response_id: str | None
    arrived_at: int | None
    monitor: str | None


async def with_id(tx: Tx, dataset_id: int, score_id: int) -> ScoreRow | None:
    query = scores.select().where(scores.c.dataset_id == dataset_id, scores.c.id == score_id)
    return cast(ScoreRow | None, await sql.first(tx, query))


def standing(versions: Versions = None) -> ColumnElement[bool]:
    """Leaves out the other versions of each judge."""
    c = scores.c
    if not versions:
        return ~c.superseded
    chosen = [(c.name == name) & (c.judge_version == version) for name, version in versions.items()]
    return or_(c.source != "judge", c.name.not_in(versions) & ~c.superseded, *chosen)


def counts_among(*same: str, of_other: Sequence[Any] = ()) -> ColumnElement[bool]:
    """Whether a score stands, and none of its name that shares these columns outranks it."""
    other = scores.alias()
    alike = [other.c[name] == scores.c[name] for name in (*same, "name")]
    is_higher = case(SOURCE_RANK, value=other.c.source) > case(SOURCE_RANK, value=scores.c.source)
    return standing() & ~sql.any_row(other, *alike, is_higher, *of_other)


def fails_its_trace(dataset_id: int, name: str) -> list[Any]:
    """The conditions for a failure of this evaluator that counts for a trace."""
    c, is_indexed = scores.c, text(DECIDING)
    failed = c.dataset_id == dataset_id, c.name == name, c.passed == false(), is_indexed
    return [*failed, counts_among("dataset_id", "trace_id", of_other=[is_indexed])]


async def errors(tx: Tx, run_pk: int, name: str, version: int) -> dict[TrialKey, str | None]:
    """For each trial that this version of a judge has scored; None for a verdict."""
    c = scores.c
    query = select(c.case_id, c.trial, c.error).filter_by(run_pk=run_pk, name=name, judge_version=version)
    return {TrialKey(case_id, trial): error for case_id, trial, error in await sql.tuples(tx, query)}


async def scorers(tx: Tx, run_pk: int) -> list[Scorer]:
    c = scores.c
    query = select(c.name, c.source, c.judge_version, c.evaluator, c.superseded).distinct()
    rows = await sql.every(tx, query.where(c.run_pk == run_pk, c.source != "human"))
    return [Scorer.of(*row) for row in rows]


async def last_versions(tx: Tx, run_pk: int) -> dict[str, int]:
    """For each judge of the run, the version that judged it last."""
    c = scores.c
    query = select(c.name, c.judge_version).where(c.run_pk == run_pk, c.source == "judge")
    return dict(
        await sql.tuples(tx, query.group_by(c.name, c.judge_version).order_by(func.max(c.created_at)))
    )


async def by_people(tx: Tx, dataset_id: int, name: str) -> list[ScoreRow]:
    """Newest first."""
    query = scores.select().filter_by(dataset_id=dataset_id, name=name, source="human")
    return await sql.every(tx, query.order_by(scores.c.id.desc()))


async def cases_scored_by_people(tx: Tx, run_pk: int) -> list[str]:
    query = select(scores.c.case_id).where(scores.c.run_pk == run_pk, scores.c.source == "human")
    return await sql.column(tx, query.distinct())


async def facts(
    tx: Tx, run_pk: int, case_ids: Collection[str] | None = None, versions: Versions = None
) -> dict[str, list[ScoreFact]]:
    """By case id."""
    c = scores.c
    columns = c.trial, c.name, c.source, c.value, c.passed, c.error.is_not(None), c.number_decides, c.label
    query = select(c.case_id, *columns).where(c.run_pk == run_pk, standing(versions))
    return sql.grouped(await sql.tuples_in(tx, query, c.case_id, case_ids), ScoreFact._make)


async def of_cases(
    tx: Tx, run_pk: int, case_ids: Collection[str], versions: Versions = None
) -> list[ScoreRow]:
    query = (
        scores.select()
        .where(scores.c.run_pk == run_pk, standing(versions))
        .order_by(scores.c.case_id, scores.c.trial, scores.c.name, scores.c.source, scores.c.span_id)
    )
    return await sql.every_in(tx, query, scores.c.case_id, case_ids)


async def said(tx: Tx, run_pk: int, case_ids: Collection[str]) -> list[Any]:
    """What their scores say, in order."""
    names = "case_id", "trial", "name", "value", "label", "error", "explanation", "evaluator"
    query = select(*(scores.c[name] for name in names)).where(scores.c.run_pk == run_pk, standing())
    return await sql.tuples_in(
        tx, query.order_by(*(scores.c[name] for name in SCORE_KEY)), scores.c.case_id, case_ids
    )


async def cells(tx: Tx, run_pk: int, case_ids: Collection[str], numbers: range) -> list[Any]:
    """Case, trial, name, source, value, label and error."""
    c = scores.c
    query = select(c.case_id, c.trial, c.name, c.source, c.value, c.label, c.error).where(
        c.run_pk == run_pk, c.trial.between(numbers[0], numbers[-1]), standing()
    )
    return await sql.tuples_in(tx, query.order_by(*(c[name] for name in SCORE_KEY)), c.case_id, case_ids)


_IN_DATASET = scores.select().where(scores.c.dataset_id == given("dataset_id"))
_OF_TRACES = Query(_IN_DATASET.where(standing()), scores.c.trace_id)
_AWAITING = Query(_IN_DATASET.where(text(AWAITS_SPAN)), scores.c.response_id)


async def of_traces(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> list[ScoreRow]:
    rows = await _OF_TRACES.every(tx, trace_ids, dataset_id=dataset_id)
    return sorted(rows, key=lambda row: (row.name, row.created_at))


async def awaiting_spans(tx: Tx, dataset_id: int, response_ids: Collection[str]) -> list[ScoreRow]:
    return await _AWAITING.every(tx, response_ids, dataset_id=dataset_id)
