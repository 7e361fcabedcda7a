"""Finding, adding and changing the cases of a set."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from evalshelf.contracts.base import Page
from evalshelf.contracts.cases import (
    AppendCases,
    Appended,
    BulkChange,
    Case,
    CasePatch,
    CaseQuery,
    TracedCase,
)
from evalshelf.contracts.choices import REPLY
from evalshelf.contracts.errors import Conflict, NotFound, PreconditionFailed
from evalshelf.contracts.validation import parse
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import as_text, plural
from evalshelf.rules.sets import revisions
from evalshelf.rules.sets.inputs import label_of
from evalshelf.rules.sets.revisions import CaseVersion, Edit
from evalshelf.services.common.threads import offload
from evalshelf.services.sets.lookup import etag, find_set
from evalshelf.services.sets.writer import SetWriter
from evalshelf.store import cases, traces
from evalshelf.store.database import Database, Tx
from evalshelf.store.sets import RevisionKey, StoredSet

_SPELT_AS_STORED = re.compile(r'(?![-+.e0-9]+$)[^"\\\x00-\x1f]+')


async def page_in(
    tx: Tx, caller: Caller, stored: StoredSet, wanted: CaseQuery, standings: Mapping[str, set[str]]
) -> Page[TracedCase]:
    """`standings` has, for each case that was scored, the values of `wanted.result` that fit it."""
    count, found = await _search(tx, stored, wanted, standings)
    return Page(count=count, results=await _traced(tx, caller, found, wanted.include_trace))


def authorise(caller: Caller, include_trace: bool) -> None:
    caller.require("evals:read")
    if include_trace:
        caller.require("traces:read")


async def _traced(tx: Tx, caller: Caller, found: list[CaseVersion], include_trace: bool) -> list[TracedCase]:
    results = [TracedCase.model_validate_json(version.document, context=REPLY) for version in found]
    if include_trace:
        sources = await traces.with_ids(
            tx, caller.dataset_id, {version.trace_id for version in found if version.trace_id}
        )
        for case in results:
            if trace := sources.get(case.source.trace_id or ""):
                case.trace_input, case.trace_output = trace.input, trace.answer
    return results


async def get(
    db: Database, caller: Caller, name: str, case_id: str, include_trace: bool = False
) -> tuple[TracedCase, str]:
    """The case, and its set's ETag."""
    authorise(caller, include_trace)
    async with db.read() as tx:
        stored = await find_set(tx, caller, name)
        [case] = await _traced(tx, caller, await _held(tx, stored, [case_id]), include_trace)
    return case, etag(stored)


async def append(
    db: Database, caller: Caller, name: str, new: AppendCases, if_match: str | None = None
) -> Appended:
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        return await writer.append(new.cases, "Appended cases")


async def add(db: Database, caller: Caller, name: str, case: Case) -> None:
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name)
        if not (await writer.append([case], f"Added {label_of(case.id, case.input)}")).added:
            raise Conflict(f"The set already has a case with the id {case.id!r}.")


async def change(
    db: Database,
    caller: Caller,
    name: str,
    case_id: str,
    patch: CasePatch,
    if_match: str | None = None,
    seen: int | None = None,
) -> tuple[Case, str]:
    """`seen` is the revision that an editor showed. Unlike `if_match`, it lets other cases change."""
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        [version] = await _held(tx, writer.stored, [case_id], seen)
        patched = parse(Case, json.loads(version.document) | patch.model_dump(exclude_unset=True))
        case = revisions.succeeding(version.case(), patched)
        await writer.commit(revisions.updating([(version, case)]), f"Edited {label_of(case_id, case.input)}")
    return case, etag(writer.stored)


async def change_many(
    db: Database, caller: Caller, name: str, bulk: BulkChange, if_match: str | None = None
) -> int:
    """Returns how many cases changed."""
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        held = await _held(tx, writer.stored, list(dict.fromkeys(bulk.ids)))
        edit = revisions.updating([(version, _changed(version.case(), bulk)) for version in held])
        verb = {"ARCHIVED": "Archived", "ACTIVE": "Unarchived", None: "Changed the tags of"}[bulk.status]
        await writer.commit(edit, f"{verb} {plural(len(edit.opened), 'case')}")
    return len(edit.opened)


async def delete(
    db: Database,
    caller: Caller,
    name: str,
    case_id: str,
    if_match: str | None = None,
    seen: int | None = None,
) -> None:
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        [version] = await _held(tx, writer.stored, [case_id], seen)
        await writer.commit(Edit(closed=[version]), f"Deleted {label_of(case_id, version.case().input)}")


async def _held(tx: Tx, stored: StoredSet, ids: list[str], seen: int | None = None) -> list[CaseVersion]:
    held = await cases.with_ids(tx, stored.at, ids)
    then = held if seen is None else await cases.with_ids(tx, RevisionKey(stored.row.id, seen), ids)
    for case_id in ids:
        if case_id not in held:
            raise NotFound(f"The set {stored.row.name} has no case {case_id!r}.")
        if case_id not in then or then[case_id].document != held[case_id].document:
            raise PreconditionFailed(
                "Someone else changed this case after you opened it, so nothing was stored."
                " Copy what you typed, and open the case again to see their version."
            )
    return [held[case_id] for case_id in ids]


def _changed(case: Case, bulk: BulkChange) -> Case:
    added = [tag for tag in dict.fromkeys(bulk.add_tags) if tag not in case.tags]
    kept = [tag for tag in case.tags + added if tag not in bulk.remove_tags]
    return case.model_copy(update={"tags": kept, "status": bulk.status or case.status})


async def _search(
    tx: Tx, stored: StoredSet, wanted: CaseQuery, standings: Mapping[str, set[str]]
) -> tuple[int, list[CaseVersion]]:
    archived = wanted.status == "ARCHIVED"
    text = (wanted.q or "").strip().casefold()
    if not (text or wanted.source or wanted.result) and wanted.tag is None:
        count = await cases.count_archived(tx, stored.at) if archived else stored.case_count
        return count, await cases.page(tx, stored.at, archived, wanted)

    def fitting(versions: list[CaseVersion]) -> list[CaseVersion]:
        return [
            version
            for version in versions
            if wanted.source in (None, version.source_kind)
            and (wanted.result is None or wanted.result in standings.get(version.case_id, {"unscored"}))
            and (wanted.tag is None or wanted.tag in revisions.tags_in(version.document))
            and (not text or _mentions(version.document, text))
        ]

    found = await offload(stored.case_count, fitting, await cases.versions(tx, stored.at, archived))
    return len(found), wanted.cut(found)


def _mentions(document: str, text: str) -> bool:
    # Most cases are ruled out by their stored text. It escapes some characters, and spells numbers its way.
    if _SPELT_AS_STORED.fullmatch(text) and text not in document.casefold():
        return False
    return _holds(msgspec.json.decode(document), text)


def _holds(value: Any, text: str) -> bool:
    """Looks at values only: a search for "input" must not match every case."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "source"]
    if isinstance(value, list):
        return any(_holds(item, text) for item in value)
    return text in as_text(value).casefold()
