"""The output is the reference."""

from typing import Any

from evalshelf.contracts.cases import Case
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.checks.valid_json import loads
from evalshelf.rules.scoring.findings import Finding, skipped, verdict


def check(case: Case, answer: Answer) -> Finding:
    if case.reference is None:
        return skipped("The case has no reference.")
    if isinstance(case.reference, str) and isinstance(answer.output, str):
        same = case.reference.strip() == answer.output.strip()
    else:
        same = _value(case.reference) == _value(answer.output)
    return verdict(same, "The output is not the reference.")


def _value(given: Any) -> Any:
    try:
        return loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return given.strip()
