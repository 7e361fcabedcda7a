"""Lists and numbers, as people write them in a cell."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.calls import ToolCall, read_call
from evalshelf.contracts.validation import check_size

_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
# Thousands that cannot be taken for decimals: set apart by a space, or by another mark than the decimals are.
_THOUSANDS = re.compile(
    r"-?[1-9]\d{0,2}(?:([\s'])\d{3}(?:\1\d{3})*(?:[.,]\d+)?"
    r"|([.,])\d{3}(?:\2\d{3})*(?:\2\d{3}|(?!\2)[.,]\d+))"
)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NUMPY_LIST, _NUMPY_GAP = re.compile(rf"\[(?:{_QUOTED}\s*)++\]"), re.compile(rf"({_QUOTED})\s*")
# How harnesses and spreadsheets write that there is nothing.
NO_NUMBER = frozenset(
    ["nan", "n/a", "na", "n.a.", "#n/a", "<na>", "#div/0!", "#value!", "#ref!", "#num!", "#name?"]
)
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


def object_or_list(value: Any) -> Any:
    """Text that spells one, as that. Anything else stays as it is."""
    with suppress(ValueError):
        return structure(value) if isinstance(value, str) and value.startswith(("{", "[{")) else value
    return value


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
    text = unicodedata.normalize("NFKC", value).strip().replace("\u2212", "-").lower()
    if text in ("true", "false"):
        return float(text == "true")
    if grouped := _THOUSANDS.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    elif is_ambiguous(text):
        raise ValueError(ambiguity(text))
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"must be a number, not {value[:40]!r}") from None


def is_ambiguous(text: str) -> bool:
    return bool(_GROUPED.fullmatch(text.strip()))


def ambiguity(text: str) -> str:
    return f"{text!r} could be {text.replace(',', '')} or {text.replace(',', '.')}; write one of these"


def has_decimal_comma(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"-?\d*,\d+", value)) and not is_ambiguous(value)


def duration(value: Any) -> tuple[float, int | None]:
    """The number, and if it has a unit, the milliseconds in one."""
    if isinstance(value, str) and (found := re.fullmatch(r"(.*\d) ?(ms|s|secs?|seconds)", value.strip())):
        return number(found[1]), 1 if found[2] == "ms" else 1000
    if isinstance(value, dict | list) or (isinstance(value, int) and abs(value) > 1e300):
        raise ValueError("must be a number")
    return number(value), None


def answers(value: Any) -> Any:
    """A list of right answers, as a reference. Anything else stays as it is."""
    given = value
    if isinstance(value, str) and re.match(r"\s*[\[{]", value):
        with suppress(ValueError):
            # NumPy writes no commas, and Python would join its texts into one.
            given = structure(_NUMPY_GAP.sub(r"\1,", value) if _NUMPY_LIST.fullmatch(value) else value)
    # SQuAD's two layouts.
    if isinstance(given, dict):
        given = given.get("text")
    if not isinstance(given, list):
        return value
    texts = [one.get("text", one) if isinstance(one, dict) else one for one in given]
    if not all(isinstance(one, str | int | float) for one in texts):
        return value
    distinct = list(dict.fromkeys(texts))
    return {"any_of": distinct} if len(distinct) > 1 else next(iter(distinct), None)


def without_nan(value: Any, depth: int = 0) -> Any:
    """pandas writes NaN for what is missing."""
    if isinstance(value, dict) and depth < limits.JSON_DEPTH:
        return {key: without_nan(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and depth < limits.JSON_DEPTH:
        return [without_nan(item, depth + 1) for item in value]
    return None if isinstance(value, float) and value != value else value
