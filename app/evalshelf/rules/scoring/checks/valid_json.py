"""The output is JSON."""

import json
from typing import Any, NoReturn

from evalshelf.contracts.cases import Case
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.findings import Finding, verdict


def check(_: Case, answer: Answer) -> Finding:
    try:
        if isinstance(answer.output, str):
            loads(answer.output)
    except (ValueError, RecursionError) as error:
        return verdict(False, f"The output is not JSON: {error}.")
    return verdict(True)


def loads(text: str) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    return json.loads(text, parse_constant=refuse)
