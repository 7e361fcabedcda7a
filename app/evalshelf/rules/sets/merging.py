"""What a file's cases do to a set that holds some of them already."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from evalshelf.contracts.cases import Case, OnConflict
from evalshelf.rules.common.wording import listing, plural
from evalshelf.rules.sets import inputs, revisions
from evalshelf.rules.sets.revisions import CaseVersion, digest, version_of


@dataclass
class Merge:
    added: list[Case] = field(default_factory=list)
    replaced: list[tuple[CaseVersion, Case]] = field(default_factory=list)
    # Left as they are.
    present: list[str] = field(default_factory=list)
    # Under these ids, the file and the set hold different cases.
    differing: list[str] = field(default_factory=list)
    new_ids: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def merge(
    current: Sequence[CaseVersion],
    offered: Sequence[Case],
    on_conflict: OnConflict,
    once_read: Mapping[str, str],
) -> Merge:
    """`once_read` has, by id, the inputs that earlier releases read otherwise."""
    held, found = {version.case_id: version for version in current}, Merge()
    taken = held.keys() | {case.id for case in offered}
    for case in offered:
        if (old := held.get(case.id)) is None:
            found.added.append(case)
            continue
        if (new := _successor(old.case(), case)) is None:
            found.present.append(case.id)
            continue
        found.differing.append(case.id)
        if on_conflict == "replace":
            found.replaced.append((old, new))
        elif (
            on_conflict == "add"
            and version_of(new).content_hash != old.content_hash
            and (new_id := _new_id(case)) not in taken
        ):
            found.new_ids[case.id] = new_id
            found.added.append(case.model_copy(update={"id": new_id}))
        else:
            found.present.append(case.id)
    found.warnings = [*_of_ids(found, on_conflict), *_of_inputs(current, found, once_read)]
    return found


def _new_id(case: Case) -> str:
    """From the content, so that a second upload adds nothing."""
    return f"{case.id[:119]}-{digest([case.id, version_of(case).content_hash])[:8]}"


def _successor(old: Case, new: Case) -> Case | None:
    """None if the file says nothing new. What it does not mention stays, while the input is the same."""
    if digest(old.input) != digest(new.input):
        return new
    unsaid = {"reference", "tags", "metadata", "status", "expected_tools"} - new.model_fields_set
    unsaid -= {"expected_tools"} if new.expected_calls else set()
    kept = {name: getattr(old, name) for name in (*unsaid, "source")}
    case = revisions.succeeding(old, new.model_copy(update=kept))
    return None if digest(case.model_dump()) == digest(old.model_dump()) else case


def _of_ids(found: Merge, on_conflict: OnConflict) -> Iterator[str]:
    if found.differing and on_conflict == "skip":
        yield (
            f"{plural(len(found.differing), 'case differs', 'cases differ')} from what the set holds"
            f" under the same id, and stayed out: {listing(found.differing)}. Choose to replace the set's, or"
            " to add them under new ids (on_conflict)."
        )


def _of_inputs(current: Sequence[CaseVersion], found: Merge, once_read: Mapping[str, str]) -> Iterator[str]:
    renamed = set(found.new_ids.values())
    new = [case for case in found.added if case.id not in renamed]
    known = {inputs.key_of(inputs.asked_in(one.document).input): one.case_id for one in current if new}
    twins = [
        twin
        for case in new
        if (twin := known.get(inputs.key_of(case.input)))
        or (case.id in once_read and (twin := known.get(inputs.key_of(once_read[case.id]))))
    ]
    if twins:
        yield (
            f"The set holds the input of {plural(len(twins), 'new case')} already, under another id:"
            f" {listing(twins)}. If those came from this file, replace the set's cases, or it will have both."
        )
