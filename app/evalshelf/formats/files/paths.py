"""Dotted paths into nested cells, such as `vars.question` and `messages.0.content`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid
from evalshelf.formats.files import cells
from evalshelf.formats.files.table import Table, plain

_DEPTH, _ROWS_LOOKED_AT, _OFFERED = 3, 20, 200


def offered(table: Table) -> list[str]:
    """Those that the first rows have."""
    found: dict[str, None] = {}
    for row in table.rows[:_ROWS_LOOKED_AT]:
        for column, cell in row.cells.items():
            for path, _ in inside(column, cell, table.textual):
                if len(found) < _OFFERED:
                    found[path] = None
    return list(found)


def inside(path: str, value: Any, textual: bool = False, depth: int = _DEPTH) -> Iterator[tuple[str, Any]]:
    """Every value in an object, and in the objects in it."""
    if textual and isinstance(value, str) and value.startswith("{"):
        value = cells.object_or_list(value)
    for key, item in value.items() if depth and isinstance(value, dict) else ():
        yield f"{path}.{key}", item
        yield from inside(f"{path}.{key}", item, False, depth - 1)


def column_for(table: Table, field: str, wanted: str) -> str:
    """The column that a mapping names. What a path leads to moves into a column of its own."""
    if wanted in table.columns:
        return wanted
    if alike := next((column for column in table.columns if plain(column) == plain(wanted)), None):
        return alike
    steps = re.sub(r"\[(-?\d+)\]", r".\1", wanted).split(".")[: limits.JSON_DEPTH]
    for length in range(len(steps) - 1, 0, -1):
        column = next((one for one in table.columns if plain(one) == plain(".".join(steps[:length]))), None)
        if column and _lift(table, column, steps[length:], wanted):
            return wanted
    raise Invalid.at(f"mapping.{field}", f"there is no column {wanted[:200]!r}. {table.columns_found()}")


def _lift(table: Table, column: str, steps: Sequence[str], name: str) -> bool:
    is_found = False
    for row in table.rows:
        cell = row.cells.get(column)
        value, rest = _taken(cells.object_or_list(cell), steps)
        if value is not None:
            is_found, row.cells[name] = True, value
            row.cells[column] = cell if isinstance(cell, str) else rest
    if is_found:
        table.columns.append(name)
    return is_found


def _taken(holder: Any, steps: Sequence[str]) -> tuple[Any, Any]:
    """The value, and what is left of its holder. A list stays whole, so that its items keep their places."""
    if not steps:
        return holder, None
    step, later = steps[0], steps[1:]
    if isinstance(holder, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
        is_there = -len(holder) <= int(step) < len(holder)
        return _taken(holder[int(step)], later)[0] if is_there else None, holder
    if not isinstance(holder, dict):
        return None, holder
    key = step if step in holder else next((key for key in holder if plain(key) == plain(step)), "")
    value, rest = _taken(holder.get(key), later)
    return value, {k: rest if k == key else v for k, v in holder.items() if k != key or rest} or None
