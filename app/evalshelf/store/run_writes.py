"""Every statement that changes a run, a trial or a score. Only the run writer may use them."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple, TypedDict, Unpack, cast

from sqlalchemy import Insert, bindparam, case, func, select

from evalshelf.contracts.runs import RunStatus
from evalshelf.rules.runs.attribution import Attribution
from evalshelf.rules.scoring import passing
from evalshelf.rules.scoring.passing import Scale
from evalshelf.store import score_days, score_lists, sql
from evalshelf.store.database import Tx
from evalshelf.store.runs import runs, same_set
from evalshelf.store.scores import ScoreValues, scores
from evalshelf.store.tables import RunRow, ScoreRow, Stamp, UploadRow, table
from evalshelf.store.tables.runs import SCORE_KEY
from evalshelf.store.trials import OutputValues, TrialValues, outputs, trials

uploads = table(UploadRow)


class RunValues(NamedTuple):
    dataset_id: int
    run_id: str
    set_name: str
    set_id: int | None
    set_revision: int | None
    status: RunStatus
    quiet_at: int | None
    run_metadata: dict[str, Any] | None
    totals: str


class RunChange(TypedDict, total=False):
    status: RunStatus
    quiet_at: int | None
    is_baseline: bool
    file_warnings: list[str]
    totals: str
    usage: str | None


def _columns(attribution: Attribution) -> dict[str, Any]:
    agent, version = attribution
    return {
        "agent": agent.text,
        "agent_basis": agent.basis,
        "version": version.text,
        "version_basis": version.basis,
    }


async def add_run(tx: Tx, values: RunValues, attribution: Attribution, stamp: Stamp) -> RunRow:
    row = await sql.add(tx, runs, values, stamp, is_baseline=False, file_warnings=[], **_columns(attribution))
    return cast(RunRow, row)


async def _update(tx: Tx, run_pk: int, values: Mapping[str, Any]) -> RunRow:
    statement = runs.update().where(runs.c.id == run_pk).values(dict(values))
    return cast(RunRow, await sql.first(tx, statement.returning(runs)))


async def change_run(tx: Tx, run_pk: int, **values: Unpack[RunChange]) -> RunRow:
    return await _update(tx, run_pk, values)


async def attribute_run(tx: Tx, run_pk: int, attribution: Attribution) -> RunRow:
    return await _update(tx, run_pk, _columns(attribution))


async def clear_baseline(tx: Tx, like: RunRow) -> list[RunRow]:
    """Of the set that this run replayed. Returns the run that it was, if any."""
    query = runs.update().where(same_set(like), runs.c.is_baseline)
    return await sql.every(tx, query.values(is_baseline=False).returning(runs))


async def delete_run(tx: Tx, run_pk: int) -> None:
    await score_lists.take_out(tx, scores.c.run_pk == run_pk)
    await tx.execute(runs.delete().where(runs.c.id == run_pk))


async def remember_upload(tx: Tx, run_pk: int, digest: str) -> bool:
    """False if the run has taken this file in before."""
    statement = sql.unless_present(tx, uploads).values(run_pk=run_pk, digest=digest)
    return await sql.first(tx, statement.returning(uploads.c.digest)) is not None


async def put_trials(tx: Tx, rows: Sequence[TrialValues]) -> None:
    await sql.add_all(tx, sql.replacing(tx, trials), rows)


async def put_outputs(tx: Tx, rows: Sequence[OutputValues]) -> None:
    await sql.add_all(tx, _merging_outputs(tx.dialect.name), rows)


@cache
def _merging_outputs(dialect: str) -> Insert:
    """A part that is null keeps its earlier value. What is known about an output goes with it."""
    statement = sql.insert_for(dialect, outputs)
    merged = {
        name: func.coalesce(statement.excluded[name], outputs.c[name]) for name in ("output", "tools_called")
    }
    about = {
        name: case((statement.excluded.output.is_(None), outputs.c[name]), else_=statement.excluded[name])
        for name in ("reasoning", "cut_off", "chat")
    }
    merged["chat"] = func.coalesce(statement.excluded.chat, about.pop("chat"))
    return statement.on_conflict_do_update(index_elements=list(outputs.primary_key), set_=merged | about)


@cache
def _replacing_scores(dialect: str, only_newer: bool) -> Insert:
    statement = sql.insert_for(dialect, scores)
    replaced = {c.name: statement.excluded[c.name] for c in scores.c if c.name not in (*SCORE_KEY, "id")}
    newer = statement.excluded.created_at > scores.c.created_at if only_newer else None
    return statement.on_conflict_do_update(index_elements=SCORE_KEY, set_=replaced, where=newer)


@asynccontextmanager
async def _counted(tx: Tx, dataset_id: int) -> AsyncIterator[int]:
    """Around the adding of scores. Gives the last id before them."""
    yield (last := await score_lists.last_id(tx))
    await score_lists.count_after(tx, dataset_id, last)


async def put_scores(tx: Tx, rows: Sequence[ScoreValues]) -> None:
    async with _counted(tx, rows[0].dataset_id) if rows else nullcontext():
        await sql.add_all(tx, _replacing_scores(tx.dialect.name, only_newer=False), rows)


async def put_newer_scores(tx: Tx, rows: Sequence[ScoreValues]) -> bool:
    """For records that carry their own time, and may be resent out of order. Returns whether any was new."""
    statement = _replacing_scores(tx.dialect.name, only_newer=True).returning(scores.c.id)
    async with _counted(tx, rows[0].dataset_id) if rows else nullcontext():
        return bool(rows) and bool((await tx.execute(statement, [row._asdict() for row in rows])).all())


async def add_production_scores(tx: Tx, rows: Sequence[ScoreValues]) -> None:
    if rows:
        async with _counted(tx, rows[0].dataset_id) as last:
            await sql.add_all(tx, sql.unless_present(tx, scores), rows)
            await score_days.add_after(tx, rows[0].dataset_id, last)


async def replace_score(tx: Tx, row: ScoreValues) -> ScoreRow:
    """Adds one score, in place of any from the same source on the same subject."""
    key = SCORE_KEY if row.run_pk else ("dataset_id", "trace_id", "run_pk", "name", "source", "span_id")
    same = [scores.c[name] == getattr(row, name) for name in key]
    async with nullcontext() if row.run_pk else score_days.changing(tx, *same):
        await score_lists.take_out(tx, *same)
        await tx.execute(scores.delete().where(*same))
        async with _counted(tx, row.dataset_id):
            return cast(ScoreRow, await sql.add(tx, scores, row))


async def stand(tx: Tx, run_pk: int, name: str, version: int) -> bool:
    """Makes this version of the judge the one that counts. Returns whether any score changed sides."""
    is_other = scores.c.judge_version != version
    statement = (
        scores.update().filter_by(run_pk=run_pk, name=name, source="judge").values(superseded=is_other)
    )
    return (await tx.execute(statement.where(scores.c.superseded != is_other))).rowcount > 0


async def delete_score(tx: Tx, score_id: int) -> None:
    await score_days.take_out(tx, scores.c.id == score_id)
    await score_lists.take_out(tx, scores.c.id == score_id)
    await tx.execute(scores.delete().where(scores.c.id == score_id))


async def see_scores(tx: Tx, ids: Collection[int], counted: bool) -> None:
    """Alerts have looked at them."""
    if ids:
        these = sql.among(tx, scores.c.id, ids)
        async with score_days.changing(tx, these):
            await tx.execute(scores.update().where(these).values(arrived_at=None, counted=counted))


async def attribute_scores(tx: Tx, by_id: Mapping[int, Attribution]) -> None:
    if rows := [{"score_id": score_id, **_columns(learnt)} for score_id, learnt in by_id.items()]:
        async with score_days.changing(tx, sql.among(tx, scores.c.id, by_id)):
            await tx.execute(scores.update().where(scores.c.id == bindparam("score_id")), rows)


async def attach_scores(tx: Tx, by_id: Mapping[int, tuple[str, str]]) -> None:
    """To a trace and a span."""
    if rows := [{"score_id": key, "trace_id": at[0], "span_id": at[1]} for key, at in by_id.items()]:
        await tx.execute(scores.update().where(scores.c.id == bindparam("score_id")), rows)


async def redecide(tx: Tx, dataset_id: int, name: str, scale: Scale) -> list[int]:
    """Applies a new scale, and returns the runs that this evaluator scored."""
    of_evaluator = scores.c.dataset_id == dataset_id, scores.c.name == name
    decided = scores.update().where(*of_evaluator, scores.c.number_decides)
    labelled = *of_evaluator, scores.c.error.is_(None)
    labels = await sql.column(tx, select(scores.c.label).where(*labelled).distinct())
    async with score_days.changing(tx, *of_evaluator, scores.c.run_pk.is_(None)):
        await tx.execute(decided.values(passed=scale.passes(scores.c.value)))
        for label in filter(passing.answers_a_question, labels):
            answered = scores.update().where(*labelled, scores.c.label == label)
            await tx.execute(answered.values(passed=passing.verdict(None, label, None, scale)))
    in_runs = select(scores.c.run_pk).where(*of_evaluator, scores.c.run_pk.is_not(None))
    return await sql.column(tx, in_runs.distinct())
