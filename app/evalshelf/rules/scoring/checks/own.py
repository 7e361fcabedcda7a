"""Every one of the case's own checks holds."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from evalshelf.contracts import patterns
from evalshelf.contracts.case_checks import ANY_TOOL, NUMBER, CaseCheck, number_of
from evalshelf.contracts.cases import Case
from evalshelf.contracts.validation import clean
from evalshelf.rules.common.wording import as_text, listing, shorten
from evalshelf.rules.scoring.answers import NO_TOOLS_KNOWN, Answer
from evalshelf.rules.scoring.checks import contains, exact, valid_json
from evalshelf.rules.scoring.findings import Finding, skipped, verdict


class _Seen(NamedTuple):
    is_so: bool
    # What is so, for when that fails the check.
    said: str


class _CannotTell(Exception):
    pass


def check(case: Case, answer: Answer) -> Finding:
    """One that fails decides, even if another could not be applied."""
    if not case.checks:
        return skipped("The case has no checks of its own.")
    failures, errors = [], []
    for one in case.checks:
        try:
            seen = _TYPES.get(one.type, _unknown)(one, answer)
        except (_CannotTell, ValueError) as error:
            errors.append(str(error))
            continue
        if seen.is_so == one.negate:
            failures.append(seen.said + (", which it must not." if one.negate else "."))
    if errors and not failures:
        return Finding(error=clean(errors[0]))
    return verdict(not failures, clean(" ".join(failures)))


def _any(one: CaseCheck, test: Callable[[Any], object], does: str, does_not: str) -> _Seen:
    found = [as_text(option) for option in one.options if test(option)][:1]
    named = contains.either(found or list(map(as_text, one.options)))
    return _Seen(bool(found), f"The output {does if found else does_not} {named}")


def _folded(one: CaseCheck, value: Any) -> Any:
    if not one.ignore_case:
        return value
    if isinstance(value, dict):
        return {key: _folded(one, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_folded(one, item) for item in value]
    return value.casefold() if isinstance(value, str) else value


def _equals(one: CaseCheck, answer: Answer) -> _Seen:
    output = _folded(one, answer.output)
    return _any(one, lambda option: exact.is_same(_folded(one, option), output), "equals", "does not equal")


def _contains(one: CaseCheck, answer: Answer) -> _Seen:
    output = _folded(one, as_text(answer.output))
    return _any(
        one,
        lambda option: contains.holds(output, _folded(one, as_text(option))),
        "contains",
        "does not contain",
    )


def _regex(one: CaseCheck, answer: Answer) -> _Seen:
    output = as_text(answer.output)
    return _any(
        one,
        lambda option: patterns.regex(str(option), one.ignore_case).search(output),
        "matches",
        "does not match",
    )


def _number(one: CaseCheck, answer: Answer) -> _Seen:
    [wanted] = NUMBER.finditer(str(one.value))
    for last in deque(NUMBER.finditer(as_text(answer.output)), maxlen=1):
        is_so, ends = (
            number_of(last) == number_of(wanted),
            f"The output's last number is {shorten(last[0], 40)}",
        )
        return _Seen(is_so, ends if is_so else f"{ends}, not {wanted[0]}")
    return _Seen(False, f"The output has no number, and should end on {wanted[0]}")


def _json_schema(one: CaseCheck, answer: Answer) -> _Seen:
    validator = patterns.json_schema(one.value)
    try:
        validator.validate(valid_json.value_of(answer.output))
    except ValueError as error:
        if not hasattr(error, "instance_path"):
            return _Seen(False, str(error).removesuffix("."))
        place = "".join(f"/{step}" for step in error.instance_path)
        reason = shorten(str(error).partition("\n")[0], 300)
        return _Seen(False, f"The output does not fit the schema{f' at {place}' if place else ''}: {reason}")
    return _Seen(True, "The output fits the schema")


def _calls(one: CaseCheck, answer: Answer) -> _Seen:
    if answer.tools_called is None:
        raise _CannotTell(NO_TOOLS_KNOWN)
    wanted = _folded(one, one.value.strip())
    if called := [name for name in answer.tools_called if wanted in (ANY_TOOL, _folded(one, name))]:
        return _Seen(True, f"The agent called {listing(list(dict.fromkeys(called)))}")
    return _Seen(False, f"The agent did not call {'any tool' if wanted == ANY_TOOL else one.value}")


def _unknown(one: CaseCheck, _: Answer) -> _Seen:
    raise _CannotTell(f"This release knows no check of the type {one.type!r}. Upgrade Evalshelf here.")


_TYPES: dict[str, Callable[[CaseCheck, Answer], _Seen]] = {
    "equals": _equals,
    "contains": _contains,
    "regex": _regex,
    "number": _number,
    "json_schema": _json_schema,
    "calls": _calls,
}
