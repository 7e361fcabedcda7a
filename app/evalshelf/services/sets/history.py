"""A set's revisions."""

import json

from evalshelf.contracts.base import Page, Paging
from evalshelf.contracts.sets import ChangedCase, Diff, DiffQuery, Restore, Revision
from evalshelf.rules.common.access import Caller
from evalshelf.rules.sets import revisions
from evalshelf.rules.sets.inputs import asked_in, is_generated
from evalshelf.rules.sets.revisions import Edit
from evalshelf.services.common import authorship
from evalshelf.services.sets.lookup import fields_of, find_set
from evalshelf.services.sets.sets import Pulled, pulled
from evalshelf.services.sets.writer import SetWriter
from evalshelf.store import cases, definitions, sets
from evalshelf.store.database import Database
from evalshelf.store.sets import RevisionKey, StoredSet


async def page(db: Database, caller: Caller, name: str, paging: Paging) -> Page[Revision]:
    caller.require("evals:read")
    async with db.read() as tx:
        stored = await find_set(tx, caller, name)
        count, rows = await sets.history(tx, stored.row.id, paging)
    results = [
        Revision(
            revision=row.number,
            summary=row.summary,
            case_count=StoredSet(stored.row, row).case_count,
            added=row.added,
            removed=row.removed,
            changed=row.changed,
            **authorship.shown(row),
        )
        for row in rows
    ]
    return Page(count=count, results=results)


async def diff(db: Database, caller: Caller, name: str, wanted: DiffQuery) -> Diff:
    """Archiving a case changes its `status`. Revision 0 is the state before the set was made."""
    caller.require("evals:read")
    async with db.read_much() as tx:
        end = await find_set(tx, caller, name, wanted.end)
        number = wanted.start or end.revision.number - 1
        start = await find_set(tx, caller, name, number) if number else end
        before, after = [
            {version.case_id: version for version in await cases.versions(tx, RevisionKey(end.row.id, at))}
            for at in (number, end.revision.number)
        ]
    changed = [
        ChangedCase(
            id=case_id,
            input=asked_in(new.document).input if is_generated(case_id) else None,
            fields=revisions.field_changes(*map(_fields, (old.document, new.document))),
        )
        for case_id, new in after.items()
        if (old := before.get(case_id)) and old.document != new.document
    ]
    return Diff(
        start=number,
        end=end.revision.number,
        added=[version.case() for case_id, version in after.items() if case_id not in before],
        removed=[version.case() for case_id, version in before.items() if case_id not in after],
        changed=[case for case in changed if case.fields],
        set_fields=revisions.field_changes(*(fields_of(s.revision).own() for s in (start, end))),
        reordered=[i for i in before if i in after] != [i for i in after if i in before],
    )


async def restore(
    db: Database, caller: Caller, name: str, wanted: Restore, if_match: str | None = None
) -> Pulled:
    caller.require("evals:write")
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        earlier = await find_set(tx, caller, name, wanted.revision)
        now, then = await cases.versions(tx, writer.stored.at), await cases.versions(tx, earlier.at)
        same = [version.document for version in now] == [version.document for version in then]
        edit = Edit() if same else revisions.becoming(now, then)
        fields = fields_of(earlier.revision)
        if fields.eval_id and fields.eval_id not in await definitions.by_id(tx, caller.dataset_id):
            fields.eval_id = None
        await writer.commit(edit, f"Restored revision {wanted.revision}", fields)
        return await pulled(tx, caller, writer.stored)


def _fields(document: str) -> dict[str, object]:
    return {"status": "ACTIVE", **json.loads(document)}
