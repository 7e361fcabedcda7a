"""Sorts ids as people count: c2 before c10."""

import re
from functools import lru_cache

_DIGITS = re.compile(r"0*([0-9]+)")


@lru_cache(maxsize=20_000)
def natural(text: str) -> str:
    """A key under which a number sorts by its length first. The text itself decides a tie."""
    return _DIGITS.sub(lambda found: f"{len(found[1]):03}{found[1]}", text) + "\0" + text
