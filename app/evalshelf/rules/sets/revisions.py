"""What changes between two states of a set."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from evalshelf.contracts.cases import Case
from evalshelf.contracts.sets import FieldChange

# Room between neighbours, so that inserting a case does not move the ones after it.
POSITION_STEP = 1024


class CaseVersion(NamedTuple):
    case_id: str
    position: int
    archived: bool
    source_kind: str
    trace_id: str | None
    content_hash: str
    # The case as the API shows it, so that a pull only joins strings.
    document: str

    def case(self) -> Case:
        return Case.model_validate_json(self.document)


@dataclass
class Edit:
    """The versions that a revision ends, and those that it begins."""

    closed: list[CaseVersion] = field(default_factory=list)
    opened: list[CaseVersion] = field(default_factory=list)

    def counts(self) -> tuple[int, int, int]:
        """Cases added, removed and changed. One that only moved is none of these."""
        before = {version.case_id: version.document for version in self.closed}
        kept = [version for version in self.opened if version.case_id in before]
        changed = sum(version.document != before[version.case_id] for version in kept)
        return len(self.opened) - len(kept), len(before) - len(kept), changed


def digest(value: Any) -> str:
    """The same for equal JSON values, whatever the order of their keys."""
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).hexdigest()


class _Tagged(msgspec.Struct):
    tags: list[str]


_TAGS = msgspec.json.Decoder(_Tagged)


def tags_in(document: str) -> list[str]:
    """Many times faster than reading the whole case."""
    return _TAGS.decode(document).tags


def version_of(case: Case, position: int = 0) -> CaseVersion:
    return CaseVersion(
        case.id,
        position,
        case.status == "ARCHIVED",
        case.source.kind,
        case.source.trace_id,
        digest((case.input, case.reference, case.expected_tools)),
        case.model_dump_json(),
    )


def appending(cases: Sequence[Case], last_position: int) -> Edit:
    return Edit(opened=[version_of(c, last_position + n * POSITION_STEP) for n, c in enumerate(cases, 1)])


def updating(changes: Sequence[tuple[CaseVersion, Case]]) -> Edit:
    versions = [(old, version_of(case, old.position)) for old, case in changes]
    differing = [(old, new) for old, new in versions if old != new]
    return Edit([old for old, _ in differing], [new for _, new in differing])


def replacing(current: Sequence[CaseVersion], cases: Sequence[Case]) -> Edit:
    """Makes the set hold `cases` in their order. Archived cases that are not named stay."""
    positions = {version.case_id: version.position for version in current}
    end = max(positions.values(), default=0)
    wanted, last = [], 0
    for case in cases:
        kept = positions.get(case.id, 0)
        last = kept if kept > last else last + (POSITION_STEP if last >= end else 1)
        wanted.append(version_of(case, last))
    named = {case.id for case in cases}
    return becoming(current, wanted + [v for v in current if v.archived and v.case_id not in named])


def becoming(current: Sequence[CaseVersion], wanted: Sequence[CaseVersion]) -> Edit:
    now, then = set(current), set(wanted)
    return Edit([v for v in current if v not in then], [v for v in wanted if v not in now])


def field_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldChange]:
    # Digests, because Python holds 1, 1.0 and True to be equal.
    return [
        FieldChange(field=name, before=before.get(name), after=after.get(name))
        for name in {**before, **after}
        if digest(before.get(name)) != digest(after.get(name))
    ]
