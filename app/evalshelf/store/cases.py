"""The cases of one revision."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, func, select

from evalshelf.contracts.base import Paging
from evalshelf.contracts.limits import MAX_INT
from evalshelf.rules.sets.revisions import CaseVersion, Edit
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.sets import RevisionKey
from evalshelf.store.tables import CaseRow, table

cases = table(CaseRow)
_VERSION = [cases.c[name] for name in CaseVersion._fields]


def _select(at: RevisionKey, *columns: Any, archived: bool | None = None) -> Select[*tuple[Any, ...]]:
    set_id, number = at
    query = select(*columns).where(
        cases.c.set_id == set_id, cases.c.added_in <= number, cases.c.removed_in > number
    )
    return query if archived is None else query.where(cases.c.archived == archived)


async def versions(tx: Tx, at: RevisionKey, archived: bool | None = None) -> list[CaseVersion]:
    rows = await sql.tuples(tx, _select(at, *_VERSION, archived=archived).order_by(cases.c.position))
    return list(map(CaseVersion._make, rows))


async def documents(tx: Tx, at: RevisionKey) -> list[str]:
    return await sql.column(tx, _select(at, cases.c.document, archived=False).order_by(cases.c.position))


async def page(tx: Tx, at: RevisionKey, archived: bool, paging: Paging) -> tuple[int, list[CaseVersion]]:
    query = _select(at, *_VERSION, archived=archived).order_by(cases.c.position)
    count, rows = await sql.page(tx, query, paging)
    return count, list(map(CaseVersion._make, rows))


async def with_ids(tx: Tx, at: RevisionKey, ids: Collection[str]) -> dict[str, CaseVersion]:
    rows = await sql.every_in(tx, _select(at, *_VERSION), cases.c.case_id, ids)
    return {row.case_id: CaseVersion._make(row) for row in rows}


async def content_hashes(tx: Tx, at: RevisionKey) -> dict[str, str]:
    return dict(await sql.every(tx, _select(at, cases.c.case_id, cases.c.content_hash, archived=False)))


async def active_among(tx: Tx, at: RevisionKey, ids: Collection[str]) -> set[str]:
    rows = await sql.tuples_in(tx, _select(at, cases.c.case_id, archived=False), cases.c.case_id, ids)
    return {case_id for (case_id,) in rows}


async def source_traces(tx: Tx, at: RevisionKey) -> dict[str, str | None]:
    return dict(await sql.every(tx, _select(at, cases.c.case_id, cases.c.trace_id)))


async def last_position(tx: Tx, set_id: int) -> int:
    return await tx.scalar(select(func.max(cases.c.position)).where(cases.c.set_id == set_id)) or 0


async def apply(tx: Tx, at: RevisionKey, edit: Edit) -> None:
    set_id, number = at
    current = cases.update().where(cases.c.set_id == set_id, cases.c.removed_in == MAX_INT)
    if closed := [version.case_id for version in edit.closed]:
        await tx.execute(current.where(sql.among(tx, cases.c.case_id, closed)).values(removed_in=number))
    columns = *CaseVersion._fields, "set_id", "added_in", "removed_in"
    begun = set_id, number, MAX_INT
    await bulk.write(tx, cases.insert(), columns, [version + begun for version in edit.opened])
