"""Sets and their revisions."""

from collections import Counter
from typing import Any, NamedTuple, cast

from sqlalchemy import Select, exists, select

from evalshelf.contracts.base import Paging
from evalshelf.contracts.sets import SetQuery
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.tables import RevisionRow, RunRow, SetRow, table
from evalshelf.store.tables.base import Stamp

sets, revisions = table(SetRow), table(RevisionRow)
_LIGHT = select(*(column for column in sets.c if column.name != "tag_counts"))
_LIVE = sets.c.deleted_at.is_(None)
_NEWEST = (revisions.c.set_id == sets.c.id) & (revisions.c.number == sets.c.newest)
_BY_NAME = _LIGHT.where(sets.c.dataset_id == given("dataset_id"), sets.c.name == given("name"), _LIVE)
_NAMED, _LOCKING = Query(_BY_NAME), Query(_BY_NAME.with_for_update())
_REVISION = Query(revisions.select().filter_by(set_id=given("set_id"), number=given("number")))
_TAGS = Query(select(sets.c.tag_counts).filter_by(id=given("set_id")))
_CHANGE = sets.update().filter_by(id=given("set_id"))


class RevisionKey(NamedTuple):
    set_id: int
    number: int


class RevisionValues(NamedTuple):
    summary: str
    agent: str
    description: str | None
    set_metadata: dict[str, Any] | None
    eval_id: int | None
    trace: int
    upload: int
    hand_written: int
    added: int
    removed: int
    changed: int


def _cases_in(revision: RevisionRow) -> int:
    return revision.trace + revision.upload + revision.hand_written


class StoredSet(NamedTuple):
    row: SetRow
    revision: RevisionRow

    @property
    def at(self) -> RevisionKey:
        return RevisionKey(self.row.id, self.revision.number)

    @property
    def case_count(self) -> int:
        return _cases_in(self.revision)


async def named(tx: Tx, dataset_id: int, name: str, lock: bool = False) -> SetRow | None:
    query = _LOCKING if lock and tx.dialect.name != "sqlite" else _NAMED
    return cast(SetRow | None, await query.first(tx, dataset_id=dataset_id, name=name))


async def listed(tx: Tx, dataset_id: int, wanted: SetQuery) -> list[StoredSet]:
    return await _with_revisions(tx, await sql.every(tx, _matching(dataset_id, wanted)))


async def page(tx: Tx, dataset_id: int, wanted: SetQuery, paging: Paging) -> tuple[int, list[StoredSet]]:
    count, rows = await sql.page(tx, _matching(dataset_id, wanted), paging)
    return count, await _with_revisions(tx, rows)


def _matching(dataset_id: int, wanted: SetQuery) -> Select[*tuple[Any, ...]]:
    query = _LIGHT.where(sets.c.dataset_id == dataset_id, _LIVE).order_by(sets.c.name)
    if wanted.name:
        query = query.where(sets.c.name.contains(wanted.name.lower(), autoescape=True))
    if wanted.agent is not None:
        query = query.join(revisions, _NEWEST).where(revisions.c.agent == wanted.agent)
    if wanted.user_email is not None:
        query = query.where(sets.c.user_email == wanted.user_email.lower())
    return query


async def _with_revisions(tx: Tx, rows: list[SetRow]) -> list[StoredSet]:
    newest = await sql.every_in(
        tx, select(revisions).join(sets, _NEWEST), sets.c.id, [row.id for row in rows]
    )
    by_set = {revision.set_id: revision for revision in newest}
    return [StoredSet(row, by_set[row.id]) for row in rows]


async def add(tx: Tx, dataset_id: int, name: str, stamp: Stamp) -> SetRow:
    return cast(SetRow, await sql.add(tx, sets, stamp, dataset_id=dataset_id, name=name, newest=0))


async def revision(tx: Tx, set_id: int, number: int) -> RevisionRow | None:
    return cast(RevisionRow | None, await _REVISION.first(tx, set_id=set_id, number=number))


async def case_count(tx: Tx, at: RevisionKey) -> int:
    found = await revision(tx, at.set_id, at.number)
    return _cases_in(found) if found else 0


async def history(tx: Tx, set_id: int, paging: Paging) -> tuple[int, list[RevisionRow]]:
    query = revisions.select().where(revisions.c.set_id == set_id).order_by(revisions.c.number.desc())
    return await sql.page(tx, query, paging)


async def tag_counts(tx: Tx, set_id: int) -> Counter[str]:
    return Counter(*await _TAGS.first(tx, set_id=set_id))


async def add_revision(
    tx: Tx, at: RevisionKey, values: RevisionValues, stamp: Stamp, tags: Counter[str]
) -> RevisionRow:
    await tx.execute(_CHANGE, {"set_id": at.set_id, "newest": at.number, "tag_counts": dict(+tags)})
    return cast(RevisionRow, await sql.add(tx, revisions, at, values, stamp))


async def delete(tx: Tx, set_id: int, now: int) -> None:
    await tx.execute(sets.update().where(sets.c.id == set_id).values(deleted_at=now))
    await purge(tx, set_id)


async def purge(tx: Tx, set_id: int) -> None:
    """Drops a deleted set for good once no run is pinned to it."""
    pinned = exists().where(table(RunRow).c.set_id == set_id)
    await tx.execute(sets.delete().where(sets.c.id == set_id, ~_LIVE, ~pinned))
