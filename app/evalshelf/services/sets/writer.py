"""Turns an edit into a set's next revision. Every write to a set goes through here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, get_args

from evalshelf.contracts import limits
from evalshelf.contracts.cases import Appended, Case, SourceKind
from evalshelf.contracts.errors import Conflict, Invalid, PreconditionFailed
from evalshelf.contracts.sets import NewSet, SetFields
from evalshelf.rules.common.access import Caller
from evalshelf.rules.sets import revisions
from evalshelf.rules.sets.revisions import CaseVersion, Edit
from evalshelf.services.common import authorship
from evalshelf.services.common.threads import offload
from evalshelf.services.sets.lookup import etag, fields_of, find_set
from evalshelf.store import cases, definitions, sets
from evalshelf.store.database import Tx
from evalshelf.store.sets import RevisionKey, RevisionValues, StoredSet
from evalshelf.store.tables import RevisionRow, SetRow


async def _split_new(tx: Tx, stored: StoredSet, offered: Sequence[Case]) -> tuple[list[Case], Appended]:
    """The cases whose ids the set does not hold yet, and the counts that an append reports."""
    held = await cases.with_ids(tx, stored.at, [case.id for case in offered])
    new = [case for case in offered if case.id not in held]
    check_room(stored.case_count + sum(case.status == "ACTIVE" for case in new))
    return new, Appended(
        added=len(new),
        already_present=len(held),
        added_ids=[case.id for case in new],
        already_present_ids=[case.id for case in offered if case.id in held],
    )


def check_room(case_count: int) -> None:
    if case_count > limits.CASES_PER_SET:
        raise Invalid.at(
            "cases", f"the set would hold {case_count:,} cases, over the limit of {limits.CASES_PER_SET:,}"
        )


@dataclass
class SetWriter:
    """A set that is locked until its transaction ends."""

    tx: Tx
    caller: Caller
    now: int
    stored: StoredSet

    @classmethod
    async def open(cls, tx: Tx, caller: Caller, now: int, name: str, if_match: str | None = None) -> Self:
        stored = await find_set(tx, caller, name, lock=True)
        # Proxies that compress weaken the tag, and people leave out its quotes.
        accepted = {tag.strip().removeprefix("W/").strip('"') for tag in (if_match or "*").split(",")}
        if accepted.isdisjoint({"*", etag(stored).strip('"')}):
            raise PreconditionFailed(
                f"The set has changed since you read it: {stored.revision.username} made revision"
                f" {stored.revision.number}. Nothing was stored."
            )
        return cls(tx, caller, now, stored)

    async def commit(self, edit: Edit, summary: str, fields: SetFields | None = None) -> None:
        """A change of nothing makes no revision."""
        row, last = self.stored
        old = fields_of(last)
        fields = fields or old
        if edit.opened or edit.closed or revisions.field_changes(old.own(), fields.own()):
            self.stored = await _add_revision(
                self.tx, self.caller, self.now, row, last, edit, fields, summary
            )

    async def append(self, offered: Sequence[Case], summary: str) -> Appended:
        new, counts = await _split_new(self.tx, self.stored, offered)
        await self.add(new, summary)
        return counts

    async def add(
        self, new: Sequence[Case], summary: str, changes: Sequence[tuple[CaseVersion, Case]] = ()
    ) -> None:
        last = await cases.last_position(self.tx, self.stored.row.id)
        edit = await offload(len(changes), revisions.updating, changes)
        edit.opened += (await offload(len(new), revisions.appending, new, last)).opened
        await self.commit(edit, summary)


async def add_set(tx: Tx, caller: Caller, now: int, new: NewSet, summary: str) -> tuple[StoredSet, list[str]]:
    """The set, and its active cases as they are stored."""
    if await sets.named(tx, caller.dataset_id, new.name):
        raise Conflict(f"An eval set named {new.name!r} already exists.")
    row = await sets.add(tx, caller.dataset_id, new.name, authorship.stamp(caller, now))
    edit = await offload(len(new.cases), revisions.appending, new.cases, 0)
    stored = await _add_revision(tx, caller, now, row, None, edit, new, summary)
    return stored, [version.document for version in edit.opened if not version.archived]


async def _add_revision(
    tx: Tx,
    caller: Caller,
    now: int,
    row: SetRow,
    last: RevisionRow | None,
    edit: Edit,
    fields: SetFields,
    summary: str,
) -> StoredSet:
    sources = Counter({kind: getattr(last, kind, 0) for kind in get_args(SourceKind)})
    sources.update(version.source_kind for version in edit.opened if not version.archived)
    sources.subtract(version.source_kind for version in edit.closed if not version.archived)
    check_room(sources.total())
    # A set whose definition has been deleted can still be changed.
    is_new = fields.eval_id not in (None, last and last.eval_id)
    if is_new and fields.eval_id not in await definitions.by_id(tx, caller.dataset_id):
        raise Invalid.at("eval_id", "names no definition of this dataset")
    at = RevisionKey(row.id, last.number + 1 if last else 1)
    await cases.apply(tx, at, edit)
    added, removed, changed = edit.counts()
    values = RevisionValues(
        summary=summary,
        agent=fields.agent,
        description=fields.description,
        set_metadata=fields.metadata,
        eval_id=fields.eval_id,
        trace=sources["trace"],
        upload=sources["upload"],
        hand_written=sources["hand_written"],
        added=added,
        removed=removed,
        changed=changed,
    )
    tags = await sets.tag_counts(tx, row.id)
    tags.update(_tags(edit.opened))
    tags.subtract(_tags(edit.closed))
    return StoredSet(row, await sets.add_revision(tx, at, values, authorship.stamp(caller, now), tags))


def _tags(versions: Sequence[CaseVersion]) -> list[str]:
    return [
        tag for version in versions if not version.archived for tag in revisions.tags_in(version.document)
    ]
