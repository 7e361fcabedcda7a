"""The agent called the tools that the case expects."""

from collections import Counter
from collections.abc import Callable

from evalshelf.contracts.cases import Case
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.findings import Finding, skipped, verdict


def check(matches: Callable[[list[str], list[str]], bool], case: Case, answer: Answer) -> Finding:
    if not case.expected_tools:
        return skipped("The case expects no tools.")
    if answer.tools_called is None:
        return Finding(error="The agent did not report tools_called, and no trace shows its tools.")
    expected, called = (", ".join(names) or "none" for names in (case.expected_tools, answer.tools_called))
    return verdict(
        matches(case.expected_tools, answer.tools_called), f"Expected {expected}; called {called}."
    )


def in_order(expected: list[str], called: list[str]) -> bool:
    rest = iter(called)
    return all(name in rest for name in expected)


def exactly(expected: list[str], called: list[str]) -> bool:
    return expected == called


def in_any_order(expected: list[str], called: list[str]) -> bool:
    return Counter(expected) <= Counter(called)
