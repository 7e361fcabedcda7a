"""The output is the reference."""

from typing import Any

from evalshelf.contracts.cases import Case
from evalshelf.rules.common import json_values
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.findings import Finding, skipped, verdict
from evalshelf.rules.scoring.references import right_answers

# Python and spreadsheets spell them with capitals.
_TRUTHS = {"true": True, "false": False}


def check(case: Case, answer: Answer) -> Finding:
    if not (right := right_answers(case.reference)):
        return skipped("The case has no reference.")
    what = "the reference" if len(right) == 1 else "one of the right answers"
    return verdict(any(is_same(one, answer.output) for one in right), f"The output is not {what}.")


def is_same(wanted: Any, output: Any) -> bool:
    if isinstance(wanted, str) and isinstance(output, str):
        return wanted.strip() == output.strip()
    try:
        return json_values.equal(_value(wanted), _value(output))
    except RecursionError:
        return False


def _value(given: Any) -> Any:
    try:
        return json_values.loads(given) if isinstance(given, str) else given
    except ValueError:
        return _TRUTHS.get(given.strip().lower(), given.strip())
