"""What has changed in each paired case, and what each case is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from evalshelf.contracts.causes import CauseKind
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.compare.causes import answers, crashes, formats, tools
from evalshelf.rules.compare.causes.traits import SUBJECT_LENGTH, Attempt, Conduct, Kind, Sighting
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.runs.counting import ScoreFact, outranking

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

    @property
    def is_flaky(self) -> bool:
        return any(side and side.flaky for side in (self.pair.before, self.pair.after))


def needs_scores(pair: Pair) -> bool:
    """To tell its failed trials from the others."""
    return pair.kind == "regression" and pair.after is not None and pair.after.flaky


def look_at(
    pair: Pair,
    before: Sequence[Attempt],
    after: Sequence[Attempt],
    scores: Sequence[ScoreFact],
    tags: Iterable[str],
    metadata: Mapping[str, Any],
) -> Seen:
    """`scores` are the candidate's, and may be left out unless the pair needs them."""
    if needs_scores(pair):
        _mark_blameless(pair, after, scores)
    labels = dict.fromkeys(Change("tag", label) for label in [*tags, *_pairs(metadata)])
    if before == after:
        return Seen(pair, {}, (), labels, False)
    was, now = Conduct(before), Conduct(after)
    undone = _changes(now, was) if pair.kind == "improvement" else {}
    gave_up = (
        pair.kind == "regression"
        and any(len(names) > 1 for names in was.called)
        and not any(one.calls for one in after if not one.is_blameless)
    )
    return Seen(pair, _changes(was, now), undone, labels, gave_up)


def _mark_blameless(pair: Pair, attempts: Sequence[Attempt], scores: Sequence[ScoreFact]) -> None:
    worse = {name for name, move in pair.moves.items() if move.change == "worse"}
    failed = {
        s.trial for s in outranking(scores) if s.name in worse and s.passed is not None and not s.passed
    }
    failed.update(one.trial for one in attempts if one.crash is not None)
    for attempt in attempts if any(one.trial in failed for one in attempts) else ():
        attempt.is_blameless = attempt.trial not in failed


def _changes(before: Conduct, after: Conduct) -> dict[Change, Sighting]:
    return {
        Change(name, seen.subject): seen for name, kind in KINDS.items() for seen in kind.find(before, after)
    }


def _pairs(metadata: Mapping[str, Any]) -> Iterable[str]:
    for key, given in metadata.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, str | int | float) and 0 < len(text := as_text(value)) <= SUBJECT_LENGTH:
                yield f"{key}={text}"
