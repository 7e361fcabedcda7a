"""Command lines that pages and reports offer."""

import shlex
from collections.abc import Mapping
from typing import Any

from evalshelf.contracts.scores import Unset
from evalshelf.rules.scoring.checks import BUILT_IN
from evalshelf.rules.scoring.judge_versions import references

ANY_TARGET = "MODULE:FUNCTION"


def line(command: str, *arguments: str, **options: Any) -> str:
    """An option that is a list is repeated, and one that is None or False left out."""
    words = ["evalshelf", "evals", command, *arguments]
    for name, given in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                words += [flag] if value is True else [flag, str(value)]
    return shlex.join(words)


def scoring_like(evaluators: Mapping[str, int | None]) -> dict[str, Any]:
    """Options that score a new run as these did, each given with its judge's version.

    Only the names of checks are known, so the module of the user's own is left to fill in.
    """
    checks = [name for name, version in evaluators.items() if not version]
    return {
        "check": [name if name in BUILT_IN else f"MODULE:{name}" for name in checks],
        "judge": references(evaluators),
    }


def setting(unset: Unset) -> str:
    """The options that give an evaluator what it lacks."""
    words = ["--threshold", f"{unset.name}={unset.suggested_threshold or 0:g}"] * unset.threshold
    return shlex.join(words + ["--lower-is-better", unset.name] * unset.direction)
