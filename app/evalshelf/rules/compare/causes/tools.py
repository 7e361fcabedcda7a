"""Tools that are no longer called, newly called, failing, or given other arguments."""

from collections import defaultdict
from collections.abc import Iterable

from evalshelf.rules.compare.causes.traits import Conduct, Kind, Sighting, risen

_NOT_PASSED = object()
_LONG_ID = 20


def _skipped(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    used = set[str]().union(*before.called)
    if not any(now := [used - tools for tools in after.called]):
        return ()
    return risen([used - tools for tools in before.called], now, after.calling)


def _added(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    always = set.intersection(*before.called) if before.called else set()
    return risen(before.called, [tools - always for tools in after.called], after.calling)


def _failed(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    now = _failing(after)
    return risen(_failing(before), now, after.calling) if any(now) else ()


def _failing(run: Conduct) -> list[set[str]]:
    return [{call.name for call in one.calls or () if call.error} for one in run.calling]


def _other_arguments(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    """Values that no call of the baseline passed."""
    known = defaultdict(list)
    for attempt in before.every:
        for call in attempt.calls or ():
            if isinstance(call.arguments, dict):
                known[call.name].append(call.arguments)
    found: dict[str, Sighting] = {}
    for attempt in after.calling if known else ():
        for call in () if attempt.is_blameless else attempt.calls or ():
            given, olds = call.arguments, known.get(call.name)
            for name in olds[0] | given if olds and isinstance(given, dict) and given not in olds else ():
                subject, value = f"{call.name}.{name}", given.get(name, _NOT_PASSED)
                if subject not in found and value not in [old.get(name, _NOT_PASSED) for old in olds or ()]:
                    is_weak = isinstance(value, str) and (" " in value or len(value) >= _LONG_ID)
                    found[subject] = Sighting(subject, attempt.trial, True, is_weak)
    return found.values()


def _says_argument(subject: str) -> str:
    tool, _, argument = subject.rpartition(".")
    return f"pass another {argument} to {tool}"


SKIPPED = Kind(_skipped, lambda tool: f"no longer call {tool}", is_plain=True)
ADDED = Kind(_added, lambda tool: f"now call {tool}")
FAILED = Kind(_failed, lambda tool: f"now have a call to {tool} that fails", is_plain=True)
ARGUMENT = Kind(_other_arguments, _says_argument)
