"""Evaluators: their scales, and how they have scored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from evalshelf.contracts import limits
from evalshelf.contracts.base import Page, Paging
from evalshelf.contracts.errors import Conflict, Invalid, NotFound
from evalshelf.contracts.runs import Run, RunQuery, RunScope, RunTotals
from evalshelf.contracts.scores import (
    Coverage,
    Evaluator,
    NewScoreConfig,
    ScoreConfig,
    ScoreConfigPatch,
    TrendPoint,
)
from evalshelf.contracts.validation import parse
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY
from evalshelf.rules.scoring import names, unset
from evalshelf.rules.scoring.passing import DEFAULT_SCALE
from evalshelf.services.runs import production
from evalshelf.services.runs.tallies import stored_totals
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.sets.lookup import find_set_id
from evalshelf.store import evaluators, runs, score_days
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import EvaluatorRow

TREND_POINTS = 30


async def listed(db: Database, caller: Caller, scope: RunScope) -> list[Evaluator]:
    """With trends, oldest first: the newest runs, and the last days in production."""
    caller.require("evals:read")
    wanted = RunQuery(agent=scope.agent, set=scope.set, limit=limits.MAX_PAGE_SIZE)
    since = db.now() // DAY - TREND_POINTS + 1
    async with db.read() as tx:
        rows = await evaluators.listed(tx, caller.dataset_id)
        _, newest = await runs.page(tx, caller.dataset_id, wanted, await find_set_id(tx, caller, scope.set))
        days = production.by_name(await score_days.since(tx, caller.dataset_id, since, scope.agent))
    in_runs = _trends((run.run_id, run.set_name, run.version, stored_totals(run)) for run, _ in newest)
    return [
        Evaluator(
            id=row.id,
            name=row.name,
            config=_config(row) if row.data_type else None,
            criteria=row.criteria,
            runs=in_runs.get(row.name, []),
            production=production.trend(days[row.name], evaluators.scale_of(row))[-TREND_POINTS:],
        )
        for row in rows
    ]


def trends_of(newest_first: Sequence[Run]) -> dict[str, list[TrendPoint]]:
    return _trends((run.run_id, run.set, run.version, run) for run in newest_first)


def _trends(newest_first: Iterable[tuple[str, str, str, RunTotals]]) -> dict[str, list[TrendPoint]]:
    """Each run as its id, set, version and totals."""
    found: dict[str, list[TrendPoint]] = defaultdict(list)
    for run_id, set_name, version, totals in newest_first:
        for summary in totals.evaluators:
            if len(points := found[summary.name]) < TREND_POINTS:
                coverage = totals.model_dump(include={*Coverage.model_fields})
                points.append(
                    TrendPoint(label=version, run_id=run_id, set=set_name, **coverage, **dict(summary))
                )
    return {name: points[::-1] for name, points in sorted(found.items())}


async def configs_by_name(db: Database, caller: Caller) -> dict[str, ScoreConfig | None]:
    """Every evaluator, with its config if it has one."""
    caller.require("evals:read")
    async with db.read() as tx:
        rows = await evaluators.listed(tx, caller.dataset_id)
    return {row.name: _config(row) if row.data_type else None for row in rows}


async def configs(db: Database, caller: Caller, paging: Paging) -> Page[ScoreConfig]:
    caller.require("evals:read")
    async with db.read() as tx:
        found = await configured(tx, caller)
    return Page(count=len(found), results=paging.cut(found))


async def create_config(db: Database, caller: Caller, new: NewScoreConfig) -> ScoreConfig:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        if config := await _config_named(writer, new.name):
            raise Conflict(f"{config.name!r} has a score config already, with the id {config.id}.")
        return await _apply(writer, new)


async def change_config(db: Database, caller: Caller, config_id: int, patch: ScoreConfigPatch) -> ScoreConfig:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        for config in await configured(writer.tx, caller):
            if config.id == config_id:
                return await _patch(writer, config.model_dump(exclude={"id"}), patch)
    raise NotFound(f"There is no score config with the id {config_id}.")


async def adjust(db: Database, caller: Caller, name: str, patch: ScoreConfigPatch) -> ScoreConfig:
    """Changes the evaluator's config, or makes one."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        return await _adjust(writer, name, patch)


async def confirm(writer: RunWriter, name: str, patch: ScoreConfigPatch) -> None:
    """Stores a threshold or a direction only where it says more than holds already."""
    scales = await writer.scales()
    scale, said = scales.get(names.spelling(name, scales), DEFAULT_SCALE), patch.model_fields_set
    is_open = unset.doubts_direction(name, scale)
    has_direction = "higher_is_better" in said and (
        is_open or patch.higher_is_better != scale.higher_is_better
    )
    if is_open and not has_direction and patch.pass_threshold not in (None, scale.threshold):
        raise Invalid(f"Say which way {name} is better, beside its threshold.")
    if has_direction or patch.pass_threshold not in (None, scale.threshold):
        await _adjust(writer, name, patch)


async def inherit(writer: RunWriter, name: str, other: str) -> None:
    """Gives it the other's config, unless it has one."""
    if (config := await _config_named(writer, other)) and not await _config_named(writer, name):
        await _apply(writer, parse(NewScoreConfig, config.model_dump(exclude={"id"}) | {"name": name}))


async def _adjust(writer: RunWriter, name: str, patch: ScoreConfigPatch) -> ScoreConfig:
    config = await _config_named(writer, name)
    return await _patch(writer, config.model_dump(exclude={"id"}) if config else {"name": name}, patch)


async def _config_named(writer: RunWriter, name: str) -> ScoreConfig | None:
    name = await evaluators.spelling(writer.tx, writer.caller.dataset_id, name)
    return next((c for c in await configured(writer.tx, writer.caller) if c.name == name), None)


async def _patch(writer: RunWriter, fields: dict[str, object], patch: ScoreConfigPatch) -> ScoreConfig:
    return await _apply(writer, parse(NewScoreConfig, fields | patch.model_dump(exclude_unset=True)))


async def _apply(writer: RunWriter, new: NewScoreConfig) -> ScoreConfig:
    row = await evaluators.configure(writer.tx, writer.caller.dataset_id, new)
    await writer.rescale(row.name, evaluators.scale_of(row))
    return _config(row)


async def configured(tx: Tx, caller: Caller) -> list[ScoreConfig]:
    return [_config(row) for row in await evaluators.listed(tx, caller.dataset_id) if row.data_type]


def _config(row: EvaluatorRow) -> ScoreConfig:
    return ScoreConfig.model_validate(row, from_attributes=True)
