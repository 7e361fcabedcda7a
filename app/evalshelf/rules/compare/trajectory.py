"""Marks one sequence of tool calls against another."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from evalshelf.contracts.compare import ToolStep


def mark_tools(before: Sequence[str], after: Sequence[str]) -> list[ToolStep]:
    """`after` in its order, with the calls that it dropped from `before` where they stood."""
    blocks = SequenceMatcher(a=before, b=after).get_opcodes()
    unmatched = Counter(name for tag, i, j, _, _ in blocks if tag != "equal" for name in before[i:j])
    skipped = Counter(before) - Counter(after)
    known = set(before)
    steps = []
    for tag, i, j, k, m in blocks:
        if tag == "equal":
            steps += [ToolStep(name=name, mark="same") for name in after[k:m]]
            continue
        for name in before[i:j]:
            if skipped[name] > 0:
                skipped[name] -= 1
                steps.append(ToolStep(name=name, mark="skipped"))
        for name in after[k:m]:
            unmatched[name] -= 1
            moved = unmatched[name] >= 0
            steps.append(
                ToolStep(name=name, mark="reordered" if moved else "repeated" if name in known else "new")
            )
            known.add(name)
    return steps
