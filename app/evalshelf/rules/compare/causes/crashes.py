"""Crashes with the same error."""

import re
from collections.abc import Iterable
from functools import lru_cache

from evalshelf.rules.common.wording import shorten
from evalshelf.rules.compare.causes.traits import SUBJECT_LENGTH, Conduct, Kind, Sighting, risen

_WORD = re.compile(r"\w+(?:[-.@+]\w+)*")
# An error's class may have a digit in its name.
_VARIES = re.compile(r"(?!.*(?:Error|Exception)$).*[\d@]")
_SEVERAL = re.compile(r"…(?:[,:/ ]{1,2}…)+")


def without_ids(error: str) -> str:
    """Its first line or, of a Python traceback, the one that names the exception."""
    lines = error.strip().splitlines() or ["(no message)"]
    frames = (
        [n for n, line in enumerate(lines[:-1]) if line[:1].isspace()]
        if lines[0].startswith("Traceback")
        else []
    )
    return _masked(lines[frames[-1] + 1 if frames else 0][: 3 * SUBJECT_LENGTH])


@lru_cache(maxsize=256)
def _masked(line: str) -> str:
    masked = _WORD.sub(lambda word: "…" if _VARIES.match(word[0]) else word[0], " ".join(line.split()))
    return shorten(_SEVERAL.sub("…", masked), SUBJECT_LENGTH)


def _find(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    if len(after.answered) == len(after.every):
        return ()
    was, now = (
        [() if one.crash is None else (without_ids(one.crash),) for one in run.every]
        for run in (before, after)
    )
    return risen(was, now, after.every)


CRASH = Kind(_find, lambda error: f'crash with "{error}"', is_plain=True)
