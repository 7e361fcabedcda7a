"""The output is JSON."""

from typing import Any

from evalshelf.contracts.cases import Case
from evalshelf.rules.common import json_values
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.findings import Finding, verdict


def check(_: Case, answer: Answer) -> Finding:
    try:
        value_of(answer.output)
    except ValueError as error:
        return verdict(False, str(error))
    return verdict(True)


def value_of(output: Any) -> Any:
    """Raises ValueError with the explanation."""
    try:
        return json_values.loads(output) if isinstance(output, str) else output
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The output is not JSON: {error}.") from None
