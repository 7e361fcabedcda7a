"""The built-in checks, for the local runner and the server alike."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

from evalshelf.contracts.cases import Case
from evalshelf.rules.answers import Answer
from evalshelf.rules.wording import as_text, shorten


class Finding(NamedTuple):
    """The score columns of a result row."""

    score: float | None = None
    label: str | None = None
    explanation: str | None = None
    error: str | None = None


def skipped(reason: str) -> Finding:
    """A label that gives no verdict, so that the case counts neither as passed nor as missing."""
    return Finding(label="skipped", explanation=reason)


def verdict(passed: bool, otherwise: str | None = None) -> Finding:
    return Finding(float(passed), "pass" if passed else "fail", None if passed else otherwise)


def _exact(case: Case, answer: Answer) -> Finding:
    if case.reference is None:
        return skipped("The case has no reference.")
    if isinstance(case.reference, str) and isinstance(answer.output, str):
        same = case.reference.strip() == answer.output.strip()
    else:
        same = _value(case.reference) == _value(answer.output)
    return verdict(same, "The output is not the reference.")


def _contains(case: Case, answer: Answer) -> Finding:
    wanted = as_text(case.reference).strip()
    if not wanted:
        return skipped("The case has no reference.")
    found = wanted.casefold() in as_text(answer.output).casefold()
    return verdict(found, f"The output does not contain {shorten(wanted, 80)!r}.")


def _json(_: Case, answer: Answer) -> Finding:
    try:
        if isinstance(answer.output, str):
            _loads(answer.output)
    except (ValueError, RecursionError) as error:
        return verdict(False, f"The output is not JSON: {error}.")
    return verdict(True)


def _tools(matches: Callable[[list[str], list[str]], bool], case: Case, answer: Answer) -> Finding:
    if not case.expected_tools:
        return skipped("The case expects no tools.")
    if answer.tools_called is None:
        return Finding(error="The agent did not report tools_called, and no trace shows its tools.")
    expected, called = (", ".join(names) or "none" for names in (case.expected_tools, answer.tools_called))
    return verdict(
        matches(case.expected_tools, answer.tools_called), f"Expected {expected}; called {called}."
    )


def _in_order(expected: list[str], called: list[str]) -> bool:
    rest = iter(called)
    return all(name in rest for name in expected)


def _loads(text: str) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    return json.loads(text, parse_constant=refuse)


def _value(given: Any) -> Any:
    try:
        return _loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return given.strip()


BUILT_IN: dict[str, Callable[[Case, Answer], Finding]] = {
    "exact": _exact,
    "contains": _contains,
    "json": _json,
    "tools": partial(_tools, _in_order),
    "tools:in_order": partial(_tools, _in_order),
    "tools:exact": partial(_tools, lambda expected, called: expected == called),
    "tools:any_order": partial(_tools, lambda expected, called: Counter(expected) <= Counter(called)),
}
