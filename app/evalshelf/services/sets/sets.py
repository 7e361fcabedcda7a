"""Whole sets."""

from typing import Any, NamedTuple

from evalshelf.contracts.base import Page, Paging, moment
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.roles import DEFAULT, DEMO
from evalshelf.contracts.sets import (
    NewSet,
    Pull,
    SetFields,
    SetHeader,
    SetList,
    SetQuery,
    SetReplacement,
    SetSummary,
    Sources,
)
from evalshelf.rules.common.access import Caller
from evalshelf.rules.sets import revisions
from evalshelf.rules.sets.revisions import Edit
from evalshelf.services.common import authorship, links
from evalshelf.services.common.threads import offload
from evalshelf.services.sets.lookup import etag, fields_of, find_set
from evalshelf.services.sets.writer import SetWriter, add_set
from evalshelf.store import accounts, cases, sets
from evalshelf.store.database import Database, Tx
from evalshelf.store.sets import StoredSet


class Pulled(NamedTuple):
    """An `EvalSet` whose cases are still the JSON text that is stored, with commas between."""

    header: SetHeader
    cases: bytes

    def json(self) -> bytes:
        return b"".join([self.header.model_dump_json().encode()[:-1], b',"cases":[', self.cases, b"]}"])


def _joined(documents: list[str]) -> bytes:
    # Encoded one by one: a single emoji would make a joined text four times as large.
    return b",".join(map(str.encode, documents))


async def listed(db: Database, caller: Caller, wanted: SetQuery) -> SetList:
    caller.require("evals:read")
    async with db.read() as tx:
        found = await sets.listed(tx, caller.dataset_id, wanted)
    return SetList(items=[summary_of(caller, stored) for stored in found], links=links.of_sets(caller))


async def page(db: Database, caller: Caller, wanted: SetQuery, paging: Paging) -> Page[SetSummary]:
    caller.require("evals:read")
    async with db.read() as tx:
        count, found = await sets.page(tx, caller.dataset_id, wanted, paging)
    return Page(count=count, results=[summary_of(caller, stored) for stored in found])


async def made_in_demo(db: Database, caller: Caller) -> list[str]:
    """The sets that this person made in the demo, and may now look for in the default dataset."""
    caller.require("evals:read")
    if caller.dataset != DEFAULT or not caller.may("person"):
        return []
    async with db.read() as tx:
        demo = (await accounts.dataset_ids(tx, caller.tenant_id)).get(DEMO)
        found = await sets.listed(tx, demo, SetQuery(user_email=caller.creator.user_email)) if demo else []
    return [stored.row.name for stored in found]


async def summary(db: Database, caller: Caller, name: str) -> SetSummary:
    caller.require("evals:read")
    async with db.read() as tx:
        return summary_of(caller, await find_set(tx, caller, name))


async def pull(db: Database, caller: Caller, name: str, wanted: Pull) -> Pulled:
    if wanted.tag is not None:
        header, tagged = await documents_of(db, caller, name, wanted)
        return Pulled(header, _joined(tagged))
    caller.require("evals:read")
    async with db.read() as tx:
        return await pulled(tx, caller, await find_set(tx, caller, name, wanted.revision))


async def documents_of(db: Database, caller: Caller, name: str, wanted: Pull) -> tuple[SetHeader, list[str]]:
    """What a pull holds, case by case."""
    caller.require("evals:read")
    async with db.read() as tx:
        stored = await find_set(tx, caller, name, wanted.revision)
        found = await cases.documents(tx, stored.at)
    found = [one for one in found if wanted.tag is None or wanted.tag in revisions.tags_in(one)]
    return SetHeader(**_header(caller, stored) | {"case_count": len(found)}), found


async def create(db: Database, caller: Caller, new: NewSet, summary: str = "Created the set") -> Pulled:
    caller.require("evals:write")
    async with db.write() as tx:
        stored, documents = await add_set(tx, caller, db.now(), new, summary)
    return Pulled(SetHeader(**_header(caller, stored)), _joined(documents))


async def replace(
    db: Database, caller: Caller, name: str, new: SetReplacement, if_match: str | None = None
) -> Pulled:
    caller.require("evals:write")
    if new.name not in (None, name):
        raise Invalid.at("name", f"is {new.name!r}, but the path names {name!r}. A set cannot be renamed")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        current = await cases.versions(tx, writer.stored.at)
        edit = await offload(len(new.cases), revisions.replacing, current, new.cases)
        await writer.commit(edit, "Replaced the set", _keeping_unsent(new, writer.stored))
        return await pulled(tx, caller, writer.stored)


async def change_fields(
    db: Database, caller: Caller, name: str, new: SetFields, if_match: str | None = None
) -> None:
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        await writer.commit(Edit(), "Changed the settings", _keeping_unsent(new, writer.stored))


async def delete(db: Database, caller: Caller, name: str, if_match: str | None = None) -> None:
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        await sets.delete(tx, writer.stored.row.id, db.now())


async def pulled(tx: Tx, caller: Caller, stored: StoredSet) -> Pulled:
    return Pulled(SetHeader(**_header(caller, stored)), await cases.joined_documents(tx, stored.at))


def _keeping_unsent(new: SetFields, stored: StoredSet) -> SetFields:
    """A program that knows nothing of `metadata` or `eval_id` does not erase them. Null does."""
    old = fields_of(stored.revision)
    return new.model_copy(update=old.model_dump(include={"metadata", "eval_id"} - new.model_fields_set))


def summary_of(caller: Caller, stored: StoredSet) -> SetSummary:
    return SetSummary(
        **_header(caller, stored), sources=Sources.model_validate(stored.revision, from_attributes=True)
    )


def _header(caller: Caller, stored: StoredSet) -> dict[str, Any]:
    row, revision = stored
    return {
        **authorship.shown(row),
        **fields_of(revision).own(),
        "name": row.name,
        "case_count": stored.case_count,
        "revision": revision.number,
        "updated_at": moment(revision.created_at),
        "etag": etag(stored),
        "links": links.of_set(caller, row.name),
    }
