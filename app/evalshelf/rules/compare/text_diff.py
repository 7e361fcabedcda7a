"""Marks the words in which two outputs differ."""

import re
from difflib import SequenceMatcher

from evalshelf.rules.common.wording import shorten

# A piece of text, and whether the other side lacks it.
Marked = list[tuple[str, bool]]
# Matching takes quadratic time, so longer texts are matched by line, and the longest not at all.
_MAX_PIECES = 2_000


def mark_words(before: str, after: str) -> tuple[Marked, Marked]:
    for pattern in (r"\w+\s*|\W\s*", r"[^\n]*\n|[^\n]+"):
        old, new = re.findall(pattern, before), re.findall(pattern, after)
        if max(len(old), len(new)) <= _MAX_PIECES:
            keys = [piece.rstrip() for piece in old], [piece.rstrip() for piece in new]
            blocks = SequenceMatcher(None, *keys).get_opcodes()
            return (
                [("".join(old[i:j]), tag != "equal") for tag, i, j, _, _ in blocks if i < j],
                [("".join(new[k:m]), tag != "equal") for tag, _, _, k, m in blocks if k < m],
            )
    return [(before, False)], [(after, False)]


def around_difference(before: str | None, after: str | None, length: int) -> tuple[str | None, str | None]:
    """Both, cut to that length. They start late enough for their first difference to show."""
    same = 0
    if before and after and before != after:
        unlike = (at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
        same = next(unlike, min(len(before), len(after)))
    start = (
        same - length // 4 if same > length // 2 and max(len(before or ""), len(after or "")) > length else 0
    )
    old, new = (text and shorten("…" * bool(start) + text[start:], length) for text in (before, after))
    return old, new
