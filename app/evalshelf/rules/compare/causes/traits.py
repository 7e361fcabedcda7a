"""What every kind of cause is made of: a trait that a case's trials now show more often."""

from collections.abc import Callable, Collection, Iterator, Sequence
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


Attempts = Sequence[Attempt]


class Kind(NamedTuple):
    find: Callable[[Attempts, Attempts], Iterator[Sighting]]
    # What cases do, as in "3 cases …", given the subject.
    says: Callable[[str], str]
    # Whether three regressions that newly show it are enough for a verdict of worse.
    is_plain: bool = False


def risen(
    before: Attempts, after: Attempts, traits: Callable[[Attempt], Collection[str]]
) -> Iterator[Sighting]:
    """The traits that the baseline never showed, or showed far less often."""
    if not before:
        return
    now = [traits(attempt) for attempt in after]
    shown = {
        trait: attempt.trial
        for attempt, of_it in zip(reversed(after), reversed(now), strict=True)
        if not attempt.is_blameless
        for trait in of_it
    }
    was = [traits(attempt) for attempt in before] if shown else []
    for trait, trial in shown.items():
        old = sum([trait in of_it for of_it in was]) / len(was)
        if not old or sum([trait in of_it for of_it in now]) / len(now) - old >= _RISE:
            yield Sighting(trait, trial, not old)
