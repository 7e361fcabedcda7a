"""Marks one sequence of tool calls against another."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from evalshelf.contracts.calls import ExpectedCall, ToolCall
from evalshelf.contracts.trajectories import ArgumentChange, ToolStep
from evalshelf.rules.scoring import arguments

# How many earlier calls of one tool a call is tried against, so that long trajectories stay quick.
_TRIED = 20


def mark_calls(before: Sequence[ToolCall | ExpectedCall], after: Sequence[ToolCall]) -> list[ToolStep]:
    """Also the arguments that changed. Against an expected call, only those that it names."""
    steps = mark_tools([call.name for call in before], [call.name for call in after])
    left = defaultdict(list)
    for old in before:
        left[old.name].append(old)
    made = list(zip((step for step in steps if step.mark != "skipped"), after, strict=True))
    # A call that was made before with the same arguments has not changed, wherever it stands.
    changed = []
    for step, new in made:
        same = next((old for old in left[new.name][:_TRIED] if not _changes(old, new)), None)
        if same is None:
            changed.append((step, new))
        else:
            left[new.name].remove(same)
    for step, new in changed:
        if left[new.name]:
            step.changed_arguments = _changes(left[new.name].pop(0), new)
    return steps


def _changes(old: ToolCall | ExpectedCall, new: ToolCall) -> list[ArgumentChange]:
    return arguments.changes(old.arguments, new.arguments, only_named=isinstance(old, ExpectedCall))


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
