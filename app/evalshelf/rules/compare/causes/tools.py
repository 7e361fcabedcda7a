"""Tools that are no longer called, newly called, failing, or given other arguments."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from evalshelf.rules.common import json_values
from evalshelf.rules.compare.causes.traits import Attempt, Attempts, Kind, Sighting, risen

_NOT_PASSED = object()


def with_calls(attempts: Attempts) -> Attempts:
    """A crash cuts a trial's calls short, so they say nothing of what it would have called."""
    return [one for one in attempts if one.calls is not None and one.crash is None]


def called(attempt: Attempt) -> set[str]:
    return {call.name for call in attempt.calls or ()}


def _skipped(before: Attempts, after: Attempts) -> Iterator[Sighting]:
    before = with_calls(before)
    used = set[str]().union(*map(called, before))
    return risen(before, with_calls(after), lambda one: used - called(one))


def _added(before: Attempts, after: Attempts) -> Iterator[Sighting]:
    return risen(with_calls(before), with_calls(after), called)


def _failed(before: Attempts, after: Attempts) -> Iterator[Sighting]:
    return risen(
        with_calls(before),
        with_calls(after),
        lambda one: {call.name for call in one.calls or () if call.error},
    )


def _other_arguments(before: Attempts, after: Attempts) -> Iterator[Sighting]:
    """Values that no call of the baseline passed."""
    known = defaultdict(list)
    for call in (call for one in before for call in one.calls or () if isinstance(call.arguments, dict)):
        known[call.name].append(call.arguments)
    values: dict[tuple[str, str], set[Hashable]] = {}
    for attempt in with_calls(after) if known else ():
        for call in () if attempt.is_blameless else attempt.calls or ():
            if not (isinstance(call.arguments, dict) and (olds := known.get(call.name))):
                continue
            for name in olds[0] | call.arguments:
                if (key := (call.name, name)) not in values:
                    values[key] = {_value(old, name) for old in olds}
                if _value(call.arguments, name) not in values[key]:
                    yield Sighting(f"{call.name}.{name}", attempt.trial, is_new=True)


def _value(arguments: dict[str, object], name: str) -> Hashable:
    return json_values.key(arguments[name]) if name in arguments else _NOT_PASSED


def _says_argument(subject: str) -> str:
    tool, _, argument = subject.rpartition(".")
    return f"pass another {argument} to {tool}"


SKIPPED = Kind(_skipped, lambda tool: f"no longer call {tool}", is_plain=True)
ADDED = Kind(_added, lambda tool: f"now call {tool}")
FAILED = Kind(_failed, lambda tool: f"now have a call to {tool} that fails")
ARGUMENT = Kind(_other_arguments, _says_argument)
