"""Lists and numbers, as people write them in a cell."""

import ast
import json
import re
from typing import Any

from evalshelf.contracts.calls import ToolCall, read_call
from evalshelf.contracts.validation import check_size

_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
# Thousands that cannot be taken for decimals: set apart by a space, or by another mark than the decimals are.
_THOUSANDS = re.compile(
    r"-?[1-9]\d{0,2}(?:([\s'])\d{3}(?:\1\d{3})*(?:[.,]\d+)?"
    r"|([.,])\d{3}(?:\2\d{3})*(?:\2\d{3}|(?!\2)[.,]\d+))"
)
# How harnesses and spreadsheets write that there is nothing.
NO_NUMBER = frozenset(["nan", "n/a", "na", "n.a.", "#n/a", "<na>"])
NOTHING = NO_NUMBER | {"", "none", "null", "-", "–", "—"}


def is_nothing(value: Any) -> bool:
    return value.strip().lower() in NOTHING if isinstance(value, str) else bool(value != value)


def structure(text: str) -> Any:
    """JSON, or the Python spelling of it that pandas writes. Raises ValueError for anything else."""
    check_size(text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            return json.loads(json.dumps(ast.literal_eval(text[:100_000].strip())))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise ValueError("is not valid JSON") from None


def names(value: Any) -> list[str]:
    return [call.name for call in calls(value)]


def calls(value: Any) -> list[ToolCall]:
    """Tools or tags: a list of names, or of objects with a name, or names with separators between."""
    if isinstance(value, str):
        text = value.strip()
        if not text.startswith(("[", "{")):
            return [ToolCall(name) for part in re.split(r"[,;|\r\n]|->|→", text) if (name := part.strip())]
        if re.fullmatch(r"\[[^\"'{}\[\]]*\]", text):
            return calls(text[1:-1])
        value = structure(text)
    return list(map(read_call, value if isinstance(value, list) else [value]))


def listed(value: Any) -> list[Any]:
    """A list, also as JSON text. Anything else is its one item."""
    if isinstance(value, str) and re.match(r"\s*(\[\s*[\]\"'{]|\{\s*[\"'])", value):
        value = structure(value)
    return value if isinstance(value, list) else [value]


def number(value: Any) -> Any:
    """Also `0,75`, `1,200.5`, `75%` and `TRUE`. Leaves what is not text to validation."""
    if not isinstance(value, str):
        return float(value) if isinstance(value, bool) else value
    text = value.strip().replace("\u2212", "-").lower()
    if text in ("true", "false"):
        return float(text == "true")
    if grouped := _THOUSANDS.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    elif _GROUPED.fullmatch(text):
        raise ValueError(
            f"{value!r} could be {text.replace(',', '')} or {text.replace(',', '.')}; write one of these"
        )
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"must be a number, not {value[:40]!r}") from None
