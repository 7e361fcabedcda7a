"""Predicates on a span's attributes, with SQL's three truth values."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evalshelf.contracts import limits, patterns
from evalshelf.contracts.errors import Invalid
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.traces.own_fields import Hex, Nanoseconds, Word

# Attributes by where they stand: "span", "scope" and "resource"; and under "own", the span's own fields.
Levels = Mapping[str, Mapping[str, Any]]
Predicate = Callable[[Levels], bool | None]
Test = Callable[[Any], bool | None]

OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "between", "contains", "regex", "exists")
_LEVELS = ("span", "scope", "resource")
_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def compile_filters(filters: Sequence[Any]) -> Predicate:
    """True only where every filter is."""
    if _size(filters) > limits.FILTER_PREDICATES:
        raise Invalid.at("filters", f"has more than the limit of {limits.FILTER_PREDICATES} predicates")
    return _joined([_compile(node, f"filters[{n}]") for n, node in enumerate(filters)], decided_by=False)


def _size(node: Any) -> int:
    if isinstance(node, list):
        return sum(map(_size, node))
    if isinstance(node, dict) and "field" not in node:
        return max(1, sum(map(_size, node.values())))
    return 1


def _compile(node: Any, path: str) -> Predicate:
    match node:
        case {"and": [_, *_] as parts} | {"or": [_, *_] as parts} if len(node) == 1:
            [word] = node
            return _joined([_compile(p, f"{path}.{word}[{n}]") for n, p in enumerate(parts)], word == "or")
        case {"not": part} if len(node) == 1:
            inner = _compile(part, f"{path}.not")
            return lambda levels: _negated(inner(levels))
        case {"field": str(name), "op": str(op)} if name and node.keys() <= {"field", "op", "value"}:
            if op == "exists":
                wanted = node.get("value") is not False
                return lambda levels: (_look_up(levels, name) is not None) == wanted
            test = _test(op, node.get("value"), path)
            return lambda levels: None if (found := _look_up(levels, name)) is None else test(found)
    raise Invalid.at(path, 'must be {"field", "op", "value"}, {"and": [...]}, {"or": [...]} or {"not": ...}')


def _joined(parts: Sequence[Predicate], decided_by: bool) -> Predicate:
    def predicate(levels: Levels) -> bool | None:
        answers = {part(levels) for part in parts}
        return decided_by if decided_by in answers else None if None in answers else not decided_by

    return predicate


def _negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def _look_up(levels: Levels, name: str) -> Any:
    level, _, rest = name.partition(".")
    places: Sequence[str] = (*_LEVELS, "own")
    if level in _LEVELS and rest:
        places, name = (level, "own") if level == "span" else (level,), rest
    return next((value for at in places if (value := levels.get(at, {}).get(name)) is not None), None)


def _test(op: str, value: Any, path: str) -> Test:
    match op, value:
        case "eq", str() | int() | float() | list():
            return lambda found: _equal(found, value)
        case "ne", str() | int() | float() | list():
            return lambda found: not _equal(found, value)
        case "gt" | "gte" | "lt" | "lte", str() | int() | float():
            return lambda found: _ordered(op, found, value)
        case "in", list():
            return lambda found: any(_equal(found, option) for option in value)
        case "between", [str() | int() | float() as low, str() | int() | float() as high]:
            return lambda found: _ordered("gte", found, low) and _ordered("lte", found, high)
        case "contains", str() | int() | float():
            return lambda found: as_text(value) in as_text(found)
        case "regex", str():
            return _regex(value, path)
    if op not in OPERATORS:
        raise Invalid.at(f"{path}.op", f"must be one of {', '.join(OPERATORS)}")
    needed = {"in": "a list", "between": "a list of its two ends", "regex": "a pattern"}
    raise Invalid.at(f"{path}.value", f"'{op}' needs {needed.get(op, 'a text or a number')}")


def _comparable(found: Any, value: Any) -> tuple[Any, Any] | None:
    """Instrumentation sends numbers as text and people type them as text, so "31" meets 31."""
    if isinstance(found, Hex | Nanoseconds | Word):
        found, value = found.beside(value)
    if isinstance(found, bool) or isinstance(value, bool):
        return as_text(found).lower(), as_text(value).lower()
    if isinstance(found, str) and isinstance(value, str):
        return found, value
    try:
        return _number(found), _number(value)
    except (TypeError, ValueError):
        return None


def _number(value: Any) -> int | float:
    if isinstance(value, int | float):
        return value
    return int(value) if isinstance(value, str) and value.lstrip("-").isdigit() else float(value)


def _equal(found: Any, value: Any) -> bool:
    left, right = _comparable(found, value) or (found, value)
    return bool(left == right)


def _ordered(op: str, found: Any, value: Any) -> bool | None:
    both = _comparable(found, value)
    return None if both is None else bool(_ORDERINGS[op](*both))


def _regex(pattern: str, path: str) -> Test:
    try:
        compiled = patterns.regex(pattern)
    except ValueError as error:
        raise Invalid.at(f"{path}.value", str(error)) from None
    return lambda found: compiled.search(as_text(found)) is not None
