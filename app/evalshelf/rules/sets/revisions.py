"""What changes between two states of a set."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from evalshelf.contracts.cases import RARE_FIELDS, Case
from evalshelf.contracts.choices import REPLY
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.sets import FieldChange

# Room between neighbours, so that inserting a case does not move the ones after it.
POSITION_STEP = 1024
# Spares reading the many cases that have nothing to keep.
_RARE_KEY = re.compile(f'"({"|".join(RARE_FIELDS)})":')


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
        return Case.model_validate_json(self.document, context=REPLY)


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


class _Labelled(_Tagged):
    metadata: dict[str, Any] | None = None


_TAGS, _LABELS = msgspec.json.Decoder(_Tagged), msgspec.json.Decoder(_Labelled)


def tags_in(document: str) -> list[str]:
    """Many times faster than reading the whole case."""
    return _TAGS.decode(document).tags


def labels_in(document: str) -> tuple[list[str], dict[str, Any]]:
    """Its tags and its metadata."""
    case = _LABELS.decode(document)
    return case.tags, case.metadata or {}


def in_step(case: Case) -> Case:
    """With the names of its expected calls as its expected tools."""
    names = [call.name for call in case.expected_calls]
    if names and case.expected_tools not in ([], names):
        raise Invalid.at(
            "expected_tools",
            f"in the case {case.id!r} are not the names of its expected_calls. Leave one of the two out",
        )
    return case.model_copy(update={"expected_tools": names}) if names else case


def succeeding(old: Case, new: Case) -> Case:
    """Keeps what `new` does not send. Of expected tools and calls, the one that was changed stands."""
    kept: dict[str, Any] = {
        name: getattr(old, name) for name in RARE_FIELDS if name not in new.model_fields_set
    }
    case = new.model_copy(update=kept)
    before, after = (digest(one.model_dump(include={"expected_calls"})) for one in (old, case))
    is_renamed = "expected_tools" in new.model_fields_set and new.expected_tools != old.expected_tools
    if is_renamed and before == after:
        return case.model_copy(update={"expected_calls": []})
    if case.expected_calls and not is_renamed:
        return case.model_copy(update={"expected_tools": [call.name for call in case.expected_calls]})
    return in_step(case)


def version_of(case: Case, position: int = 0) -> CaseVersion:
    # A case without the rare fields has the hash that it had before they came.
    content: tuple[Any, ...] = case.input, case.reference, case.expected_tools
    if case.follow_ups or case.expected_calls or case.checks:
        case = in_step(case)
        content = (
            case.input,
            case.reference,
            case.expected_tools,
            case.model_dump(include=set[str](RARE_FIELDS)),
        )
    return CaseVersion(
        case.id,
        position,
        case.status == "ARCHIVED",
        case.source.kind,
        case.source.trace_id,
        digest(content),
        _plain_document(case) or case.model_dump_json(),
    )


class _Plain(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    id: str
    input: str
    expected_tools: list[str]
    reference: str | None = None
    tags: list[str]
    source: dict[str, str]


def _plain_document(case: Case) -> str | None:
    """What the model would write, in a third of the time, for a case that is only texts."""
    if type(case.input) is not str or not (case.reference is None or type(case.reference) is str):
        return None
    if case.metadata or case.follow_ups or case.expected_calls or case.checks or case.status != "ACTIVE":
        return None
    kind, trace_id = case.source.kind, case.source.trace_id
    plain = _Plain(
        id=case.id,
        input=case.input,
        expected_tools=case.expected_tools,
        reference=case.reference,
        tags=case.tags,
        source={"kind": kind, "trace_id": trace_id} if trace_id else {"kind": kind},
    )
    return msgspec.json.encode(plain).decode()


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
    held, wanted, last = {version.case_id: version for version in current}, [], 0
    for case in cases:
        if (old := held.get(case.id)) and (case.expected_calls or _RARE_KEY.search(old.document)):
            case = succeeding(old.case(), case)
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
