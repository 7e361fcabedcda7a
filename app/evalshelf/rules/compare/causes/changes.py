"""What has changed in each paired case, and what each case is."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from evalshelf.contracts.causes import CauseKind
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.compare.causes import answers, crashes, formats, tools
from evalshelf.rules.compare.causes.traits import SUBJECT_LENGTH, Attempts, Kind, Sighting
from evalshelf.rules.compare.pairing import Pair

# A regression goes to the first kind that explains it, so each stands before those that it can lead to.
KINDS: dict[CauseKind, Kind] = {
    "crash": crashes.CRASH,
    "tool_failed": tools.FAILED,
    "tool_skipped": tools.SKIPPED,
    "tool_added": tools.ADDED,
    "argument": tools.ARGUMENT,
    "format": formats.FORMAT,
    "same_answer": answers.SAME_ANSWER,
}


class Change(NamedTuple):
    kind: CauseKind
    subject: str


class Seen(NamedTuple):
    """One paired case."""

    pair: Pair
    changes: Mapping[Change, Sighting]
    # Of an improvement: the changes from the candidate to the baseline.
    undone: Iterable[Change]
    # Its tags, and its metadata as `key=value`.
    labels: Iterable[Change]
    # It called several tools, and now calls none.
    gave_up: bool


def look_at(
    pair: Pair, before: Attempts, after: Attempts, tags: Iterable[str], metadata: Mapping[str, Any]
) -> Seen:
    labels = dict.fromkeys(Change("tag", label) for label in [*tags, *_pairs(metadata)])
    if before == after:
        return Seen(pair, {}, (), labels, False)
    undone = _changes(after, before) if pair.kind == "improvement" else {}
    gave_up = (
        pair.kind == "regression"
        and any(len(tools.called(one)) > 1 for one in before)
        and not any(one.calls for one in after if not one.is_blameless)
    )
    return Seen(pair, _changes(before, after), undone, labels, gave_up)


def _changes(before: Attempts, after: Attempts) -> dict[Change, Sighting]:
    return {
        Change(name, seen.subject): seen for name, kind in KINDS.items() for seen in kind.find(before, after)
    }


def _pairs(metadata: Mapping[str, Any]) -> Iterable[str]:
    for key, given in metadata.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, str | int | float) and 0 < len(text := as_text(value)) <= SUBJECT_LENGTH:
                yield f"{key}={text}"
