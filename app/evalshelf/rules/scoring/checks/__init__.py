"""The built-in checks, for the local runner and the server alike.

A new one is a file here and a line in this table. `CheckName` lets the API take its name.
"""

from collections.abc import Callable
from functools import partial

from evalshelf.contracts.cases import Case
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.checks import contains, exact, own, tools, valid_json
from evalshelf.rules.scoring.findings import Finding

BUILT_IN: dict[str, Callable[[Case, Answer], Finding]] = {
    "exact": exact.check,
    "contains": contains.check,
    "json": valid_json.check,
    "tools": partial(tools.check, tools.in_order),
    "tools:in_order": partial(tools.check, tools.in_order),
    "tools:exact": partial(tools.check, tools.exactly),
    "tools:any_order": partial(tools.check, tools.in_any_order),
    "case": own.check,
}
