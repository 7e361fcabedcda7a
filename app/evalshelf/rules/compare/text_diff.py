"""Marks the words in which two outputs differ."""

import re
from difflib import SequenceMatcher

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
