"""What every kind of cause is made of: a trait that a case's trials now show more often."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from evalshelf.contracts.calls import ToolCall

# Longer subjects are cut, so texts that begin alike for so long count as the same.
SUBJECT_LENGTH = 200
# By how much a trait that the baseline showed too must have risen.
_RISE = 0.5


class Attempt(msgspec.Struct, gc=False):
    """One trial. None is what was not recorded, which shows nothing."""

    trial: int = 0
    crash: str | None = None
    output: Any = None
    calls: Sequence[ToolCall] | None = None
    cut_off: bool = False
    # It passed, in a regression whose other trials failed, so what it did explains nothing.
    is_blameless: bool = False


class Sighting(NamedTuple):
    subject: str
    # One of the candidate's that shows it.
    trial: int
    # Whether no trial of the baseline did.
    is_new: bool
    # It often changes without harm, as free text and generated ids do.
    is_weak: bool = False


class Conduct:
    """One case's trials in one run, with what several kinds need to know of them."""

    __slots__ = ("answered", "called", "calling", "every")

    def __init__(self, attempts: Sequence[Attempt]) -> None:
        self.every = attempts
        # A crash cuts a trial short, so it says nothing of what would have been called or answered.
        self.answered = [one for one in attempts if one.output is not None and one.crash is None]
        self.calling = [one for one in attempts if one.calls is not None and one.crash is None]
        # The tools of each of those.
        self.called = [{call.name for call in one.calls or ()} for one in self.calling]


class Kind(NamedTuple):
    # Takes the baseline, and then the candidate.
    find: Callable[[Conduct, Conduct], Iterable[Sighting]]
    # What cases do, as in "3 cases …", given the subject.
    says: Callable[[str], str]
    # Whether three regressions that newly show it are enough for a verdict of worse.
    is_plain: bool = False


def risen(
    was: Sequence[Collection[str]], now: Sequence[Collection[str]], after: Sequence[Attempt]
) -> list[Sighting]:
    """Of the traits of each trial, those that the baseline never showed, or showed far less often."""
    if not was or was == now:
        return []
    shown: dict[str, int] = {}
    for attempt, traits in zip(after, now, strict=True):
        for trait in () if attempt.is_blameless else traits:
            shown.setdefault(trait, attempt.trial)
    found = []
    for trait, trial in shown.items():
        old = sum([trait in traits for traits in was]) / len(was)
        if not old or (
            old <= 1 - _RISE and sum([trait in traits for traits in now]) / len(now) - old >= _RISE
        ):
            found.append(Sighting(trait, trial, not old))
    return found
