"""What makes a judge the same judge, and how one version differs from another."""

import re
import unicodedata
from collections.abc import Mapping
from difflib import unified_diff
from typing import NamedTuple

from evalshelf.contracts.judges import DEFAULT_MODEL, DEFAULT_PROVIDER


class Judge(NamedTuple):
    criteria: str
    endpoint: str
    model: str

    def is_same(self, other: "Judge | None") -> bool:
        """A rubric stays the same through what an editor changes unseen, such as its line ends."""
        return other is not None and self[1:] == other[1:] and _lines(self.criteria) == _lines(other.criteria)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in unicodedata.normalize("NFC", text).replace("\xa0", " ").splitlines()]


def with_defaults(criteria: str, endpoint: str | None, model: str | None) -> Judge:
    return Judge(criteria, endpoint or DEFAULT_PROVIDER, model or DEFAULT_MODEL)


def references(versions: Mapping[str, int | None]) -> list[str]:
    """As `tone@2`, for the evaluators that have a judge's version."""
    return [f"{name}@{version}" for name, version in versions.items() if version]


def readings(reference: str) -> list[tuple[str, int | None]]:
    """What `tone@2` may mean, the first that exists: a saved judge of that very name, or a version."""
    found = re.fullmatch(r"(.+)@([1-9][0-9]{0,8})", reference, re.S)
    return [(reference, None), *([(found[1], int(found[2]))] if found else [])]


def diff(before: Judge, after: Judge) -> str:
    old, new = (
        [f"endpoint: {j.endpoint}", f"model: {j.model}", *_lines(j.criteria)] for j in (before, after)
    )
    return "\n".join(list(unified_diff(old, new, lineterm=""))[2:])
