"""Reads runs."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, select

from evalshelf.contracts.runs import RunQuery, RunScope
from evalshelf.store import sql
from evalshelf.store.accounts import datasets, tenants
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.sets import sets
from evalshelf.store.tables import RunRow, table

runs = table(RunRow)
_NEWEST_FIRST = runs.c.created_at.desc(), runs.c.id.desc()
_SET_EXISTS = (sets.c.id.is_not(None) & sets.c.deleted_at.is_(None)).label("set_exists")
_WITH_SETS = select(runs, _SET_EXISTS).outerjoin(sets, sets.c.id == runs.c.set_id)


class StoredRun(NamedTuple):
    row: RunRow
    set_exists: bool


class Home(NamedTuple):
    tenant_id: int
    tenant: str
    dataset_id: int
    dataset: str


class SetAndAgent(NamedTuple):
    set_name: str
    agent: str


def _select(dataset_id: Any, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    return _WITH_SETS.where(runs.c.dataset_id == dataset_id, *conditions).order_by(*_NEWEST_FIRST)


_NAMED = Query(_select(given("dataset_id"), runs.c.run_id == given("run_id")))
_OF_SET = Query(_select(given("dataset_id"), runs.c.set_id == given("set_id")).limit(given("limit")))
_COUNT_OF_SET = Query(select(func.count()).select_from(runs).filter_by(set_id=given("set_id")))
_WITH_IDS = Query(runs.select(), runs.c.id)


def _stored(rows: list[Any]) -> list[StoredRun]:
    return [StoredRun(row, bool(row.set_exists)) for row in rows]


def _of_set(set_id: int | None, name: str) -> ColumnElement[bool]:
    return runs.c.set_id == set_id if set_id else runs.c.set_name == name


def same_set(like: RunRow) -> ColumnElement[bool]:
    of_set = runs.c.set_id.is_not_distinct_from(like.set_id) & (runs.c.set_name == like.set_name)
    return (runs.c.dataset_id == like.dataset_id) & of_set


async def named(tx: Tx, dataset_id: int, run_id: str) -> StoredRun | None:
    return next(iter(_stored(await _NAMED.every(tx, dataset_id=dataset_id, run_id=run_id))), None)


async def with_ids(tx: Tx, ids: Collection[int]) -> list[RunRow]:
    return await _WITH_IDS.every(tx, ids)


async def of_set(tx: Tx, dataset_id: int, set_id: int, limit: int) -> list[StoredRun]:
    """Newest first."""
    return _stored(await _OF_SET.every(tx, dataset_id=dataset_id, set_id=set_id, limit=limit))


async def count_of_set(tx: Tx, set_id: int) -> int:
    return int((await _COUNT_OF_SET.first(tx, set_id=set_id))[0])


async def page(tx: Tx, dataset_id: int, wanted: RunQuery, set_id: int | None) -> tuple[int, list[StoredRun]]:
    """`set_id` is that of the stored set which `wanted.set` names, if there is one."""
    exact = {"agent": wanted.agent, "version": wanted.version, "user_email": wanted.user_email}
    conditions = [runs.c[name] == value for name, value in exact.items() if value is not None]
    if wanted.set is not None:
        conditions.append(_of_set(set_id, wanted.set))
    if wanted.name:
        conditions.append(sql.contains(tx, runs.c.run_id, wanted.name))
    count, rows = await sql.page(tx, _select(dataset_id, *conditions), wanted)
    return count, _stored(rows)


async def newest_of_sets(tx: Tx, dataset_id: int, names: list[str], since: int) -> list[StoredRun]:
    of_set = runs.alias()
    newest = select(of_set.c.id).where(
        of_set.c.set_id == sets.c.id, of_set.c.dataset_id == dataset_id, of_set.c.created_at >= since
    )
    newest = newest.order_by(of_set.c.created_at.desc(), of_set.c.id.desc()).limit(1)
    ids = select(newest.scalar_subquery()).where(
        sets.c.dataset_id == dataset_id, sets.c.deleted_at.is_(None), sets.c.name.in_(names)
    )
    found = [run_pk for run_pk in await sql.column(tx, ids) if run_pk]
    return [StoredRun(row, True) for row in await with_ids(tx, found)]


async def newest_of_agent(tx: Tx, dataset_id: int, now: int, agent: str, sets: int) -> list[RunRow]:
    """The last completed one of each set, among the agent's last thousand."""
    c = runs.c
    query = select(c.id, c.set_name).where(c.dataset_id == dataset_id, c.agent == agent, _is_done(now))
    newest: dict[str, int] = {}
    for run_pk, name in await sql.tuples(tx, query.order_by(*_NEWEST_FIRST).limit(1_000)):
        newest.setdefault(name, run_pk)
    found = await with_ids(tx, list(newest.values())[:sets])
    return sorted(found, key=lambda run: (run.created_at, run.id), reverse=True)


def _is_done(now: int) -> ColumnElement[bool]:
    return (runs.c.status == "completed") | (runs.c.quiet_at <= now)


async def completed(
    tx: Tx, dataset_id: int, now: int, agent: str | None, set_id: int | None, set_name: str | None
) -> list[RunRow]:
    """Newest first, without their totals: the runs that an alias chooses among."""
    light = [column for column in runs.c if column.name not in ("totals", "usage", "file_warnings")]
    query = select(*light).where(runs.c.dataset_id == dataset_id, _is_done(now)).order_by(*_NEWEST_FIRST)
    if agent is not None:
        query = query.where(runs.c.agent == agent)
    return await sql.every(tx, query if set_name is None else query.where(_of_set(set_id, set_name)))


async def sets_and_agents(tx: Tx, dataset_id: int) -> list[SetAndAgent]:
    query = select(runs.c.set_name, runs.c.agent).where(runs.c.dataset_id == dataset_id)
    return list(map(SetAndAgent._make, await sql.tuples(tx, query.distinct())))


async def newest_versions(tx: Tx, dataset_id: int, scope: RunScope, limit: int) -> list[str]:
    exact = {"dataset_id": dataset_id, "agent": scope.agent, "set_name": scope.set}
    query = select(runs.c.version).filter_by(
        **{name: value for name, value in exact.items() if value is not None}
    )
    return await sql.column(tx, query.order_by(*_NEWEST_FIRST).limit(limit))


async def home_of(tx: Tx, dataset_id: int) -> Home:
    query = select(tenants.c.id, tenants.c.name, datasets.c.id, datasets.c.name)
    row = await sql.first(tx, query.select_from(datasets.join(tenants)).where(datasets.c.id == dataset_id))
    return Home._make(row)
