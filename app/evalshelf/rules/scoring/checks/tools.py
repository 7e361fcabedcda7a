"""The agent called the tools that the case expects, with the arguments that it expects."""

from collections.abc import Callable, Sequence

from evalshelf.contracts.calls import ExpectedCall, ToolCall
from evalshelf.contracts.cases import Case
from evalshelf.rules.common.wording import listing, shorten
from evalshelf.rules.scoring import arguments
from evalshelf.rules.scoring.answers import NO_TOOLS_KNOWN, Answer
from evalshelf.rules.scoring.findings import Finding, skipped, verdict

# For each expected call, the places of the calls that would do for it.
Fitting = Sequence[Sequence[int]]
# Whether they suffice, among so many calls.
Order = Callable[[Fitting, int], bool]


def check(order: Order, case: Case, answer: Answer) -> Finding:
    if not case.expected_tools:
        return skipped("The case expects no tools.")
    if (called := answer.calls) is None:
        return Finding(error=NO_TOOLS_KNOWN)
    places: dict[str, list[int]] = {}
    for place, call in enumerate(called):
        places.setdefault(call.name, []).append(place)
    if not order([places.get(name, []) for name in case.expected_tools], len(called)):
        expected, names = ", ".join(case.expected_tools), ", ".join(call.name for call in called)
        return verdict(False, f"Expected {expected}; called {names or 'none'}.")
    if not any(call.arguments for call in case.expected_calls):
        return verdict(True)
    wanted = case.expected_calls
    possible = [[at for at in places[one.name] if not _differences(one, called[at])] for one in wanted]
    if not order(possible, len(called)):
        return verdict(False, shorten(_explained(wanted, called, possible), 2000))
    certain = [
        [at for at in fitting if called[at].arguments is not None or not one.arguments]
        for one, fitting in zip(wanted, possible, strict=True)
    ]
    if order(certain, len(called)):
        return verdict(True)
    unknown = {
        one.name: None for one, *both in zip(wanted, possible, certain, strict=True) if both[0] != both[1]
    }
    return Finding(
        error=f"The agent reported no arguments for {listing(list(unknown))}."
        ' Give each item of tools_called as {"name", "arguments"}.'
    )


def in_order(fitting: Fitting, count: int) -> bool:
    last = -1
    return all((last := next((at for at in places if at > last), count)) < count for places in fitting)


def exactly(fitting: Fitting, count: int) -> bool:
    return len(fitting) == count and in_order(fitting, count)


def in_any_order(fitting: Fitting, _: int) -> bool:
    return len(_matched(fitting)) == len(fitting)


def _matched(fitting: Fitting) -> dict[int, int]:
    """As many expected calls as can be, each with a call of its own. Taking the first that fits can fail."""
    call_of: dict[int, int] = {}
    holder_of: dict[int, int] = {}
    for first in range(len(fitting)):
        wanted_by: dict[int, int] = {}
        queue, free = [first], None
        for one in queue:
            reached = [at for at in fitting[one] if at not in wanted_by]
            wanted_by |= dict.fromkeys(reached, one)
            if (free := next((at for at in reached if at not in holder_of), None)) is not None:
                break
            queue += [holder_of[at] for at in reached]
        while free is not None:
            holder_of[free] = one = wanted_by[free]
            call_of[one], free = free, call_of.get(one)
    return call_of


def _differences(expected: ExpectedCall, call: ToolCall) -> list[str]:
    return [
        f"{change.argument} is {change.after or 'missing'}, not {change.before}"
        for change in arguments.changes(expected.arguments, call.arguments, only_named=True)
    ]


def _explained(wanted: Sequence[ExpectedCall], called: Sequence[ToolCall], fitting: Fitting) -> str:
    """Each expected call that has none of its own, against the nearest that is left."""
    matched = _matched(fitting)
    spare = [call for at, call in enumerate(called) if at not in matched.values()]
    said = []
    for one in (one for n, one in enumerate(wanted) if n not in matched):
        nearest = min((c for c in spare if c.name == one.name), key=lambda c: len(_differences(one, c)))
        spare.remove(nearest)
        said.append(f"{one.name}: {'; '.join(_differences(one, nearest))}.")
    if said:
        return " ".join(said)
    late = next(n for n in range(len(wanted)) if not in_order(fitting[: n + 1], len(called)))
    return f"The call of {wanted[late].name} with {wanted[late].arguments} is out of order."
