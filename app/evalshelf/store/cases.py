"""The cases of one revision."""

from collections.abc import Collection
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import JSON, Integer, LargeBinary, Select, Text, cast, func, literal_column, select

from evalshelf.contracts.base import Paging
from evalshelf.contracts.limits import MAX_INT
from evalshelf.rules.sets.revisions import CaseVersion, Edit
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.sets import RevisionKey
from evalshelf.store.tables import CaseRow, table

cases = table(CaseRow)
_VERSION = [cases.c[name] for name in CaseVersion._fields]
_TAGS = msgspec.json.Decoder(list[str])


def _select(*columns: Any, by_status: bool = True) -> Select[*tuple[Any, ...]]:
    """Takes the fields of a `RevisionKey`, and `archived`."""
    c, number = cases.c, given("number", type_=Integer)
    query = select(*columns).where(c.set_id == given("set_id"), c.added_in <= number, c.removed_in > number)
    return query.where(c.archived == given("archived", False)) if by_status else query


def _in_order(*columns: Any, by_status: bool = True) -> Select[*tuple[Any, ...]]:
    return _select(*columns, by_status=by_status).order_by(cases.c.position)


_ALL, _OF_STATUS = Query(_in_order(*_VERSION, by_status=False)), Query(_in_order(*_VERSION))
_PAGE = Query(_in_order(*_VERSION).limit(given("limit")).offset(given("offset")))
_COUNT, _DOCUMENTS = Query(_select(func.count())), Query(_in_order(cases.c.document))
_WITH_IDS = Query(_select(*_VERSION, by_status=False), cases.c.case_id)
_HASHES = Query(_select(cases.c.case_id, cases.c.content_hash), cases.c.case_id)
_SOURCES = Query(_select(cases.c.case_id, cases.c.trace_id, by_status=False))
_SIZES = Query(_select(cases.c.case_id, sql.size_of(cases.c.document), by_status=False))
_LAST = Query(select(func.max(cases.c.position)).filter_by(set_id=given("set_id")))
_INSERT = cases.insert()


async def versions(tx: Tx, at: RevisionKey, archived: bool | None = None) -> list[CaseVersion]:
    rows = await (_ALL if archived is None else _OF_STATUS).tuples(tx, **at._asdict(), archived=archived)
    return list(map(CaseVersion._make, rows))


async def documents(tx: Tx, at: RevisionKey) -> list[str]:
    return [document for (document,) in await _DOCUMENTS.tuples(tx, **at._asdict())]


@cache
def _joined(dialect: str) -> Query:
    comma: Any = literal_column("','")
    if dialect == "sqlite":
        # SQLite keeps the order of a subquery for this aggregate.
        return Query(
            select(cast(func.group_concat(*_in_order(cases.c.document).subquery().c, comma), LargeBinary))
        )
    joined = func.aggregate_strings(cases.c.document, ",").aggregate_order_by(cases.c.position)
    return Query(_select(func.convert_to(joined, "UTF8")))


async def joined_documents(tx: Tx, at: RevisionKey) -> bytes:
    """With commas between."""
    [(joined,)] = await _joined(tx.dialect.name).tuples(tx, **at._asdict())
    return joined or b""


async def page(tx: Tx, at: RevisionKey, archived: bool, paging: Paging) -> list[CaseVersion]:
    rows = await _PAGE.tuples(tx, **at._asdict(), archived=archived, limit=paging.limit, offset=paging.offset)
    return list(map(CaseVersion._make, rows))


async def count_archived(tx: Tx, at: RevisionKey) -> int:
    return int((await _COUNT.first(tx, **at._asdict(), archived=True))[0])


async def with_ids(tx: Tx, at: RevisionKey, ids: Collection[str]) -> dict[str, CaseVersion]:
    return {row[0]: CaseVersion._make(row) for row in await _WITH_IDS.tuples(tx, ids, **at._asdict())}


async def content_hashes(tx: Tx, at: RevisionKey, ids: Collection[str] | None = None) -> dict[str, str]:
    """Of the active cases."""
    return dict(await _HASHES.tuples(tx, ids, **at._asdict()))


@cache
def _outlines(dialect: str) -> Query:
    document = cases.c.document
    tags = (
        func.json_extract(document, "$.tags")
        if dialect == "sqlite"
        else cast(cast(document, JSON)["tags"], Text)
    )
    return Query(_in_order(cases.c.case_id, cases.c.content_hash, tags))


async def hashes_and_tags(tx: Tx, at: RevisionKey) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Of the active cases, in order. Their texts stay in the database."""
    rows, decoded = await _outlines(tx.dialect.name).tuples(tx, **at._asdict()), cache(_TAGS.decode)
    return {row[0]: row[1] for row in rows}, {row[0]: decoded(row[2]) for row in rows}


async def sizes(tx: Tx, at: RevisionKey) -> dict[str, int]:
    return dict(await _SIZES.tuples(tx, **at._asdict()))


async def source_traces(tx: Tx, at: RevisionKey) -> dict[str, str | None]:
    return dict(await _SOURCES.tuples(tx, **at._asdict()))


async def last_position(tx: Tx, set_id: int) -> int:
    return (await _LAST.first(tx, set_id=set_id))[0] or 0


async def apply(tx: Tx, at: RevisionKey, edit: Edit) -> None:
    set_id, number = at
    if closed := [version.case_id for version in edit.closed]:
        current = cases.update().where(cases.c.set_id == set_id, cases.c.removed_in == MAX_INT)
        await tx.execute(current.where(sql.among(tx, cases.c.case_id, closed)).values(removed_in=number))
    columns = *CaseVersion._fields, "set_id", "added_in", "removed_in"
    begun = set_id, number, MAX_INT
    await bulk.write(tx, _INSERT, columns, [version + begun for version in edit.opened])
