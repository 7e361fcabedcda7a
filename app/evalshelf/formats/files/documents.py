"""JSON and JSONL, and the list of rows inside a wrapping object."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Detail, Invalid
from evalshelf.contracts.validation import check_size, loads
from evalshelf.formats.files.table import Shape, Table, plain

_LIST_KEYS = (
    "cases",
    "evalcases",
    "results",
    "rows",
    "items",
    "examples",
    "goldens",
    "samples",
    "tests",
    "data",
)
_LISTS_OF_A_ROW = ("turns", "tags", "followups", "expectedtools")
_DECODER = json.JSONDecoder()
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_OBJECT_ON_A_LINE = re.compile(r"(?:^|[\r\n])\{[^\r\n]*\}[ \t]*(?:[\r\n]|$)")


def rows_key(document: dict[str, Any], shape: Shape) -> str | None:
    """The key under which an object keeps its rows; None if it is a row itself."""
    lists = [key for key, value in document.items() if isinstance(value, list)]
    named = [key for wanted in _LIST_KEYS for key in lists if plain(key) == wanted]
    if shape.fits(document) or "conversation" in document:
        return None
    return next(
        iter(named or [key for key in lists if document[key] and isinstance(document[key][0], dict)]), None
    )


def read_json(text: str, table: Table, by_line: bool) -> None:
    """The content decides, since `.json` and `.jsonl` are often swapped."""
    check_size(text)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        start = text.lstrip()
        if error.msg == "Extra data" and re.match(r"\{\s*[\r\n]", start):
            _read_series(text, table)
        elif not start.startswith("[") and (by_line or _OBJECT_ON_A_LINE.search(text)):
            _read_lines(text, table)
        else:
            raise Invalid.listing([Detail(line=error.lineno, message=_reason(error))]) from None
    except (RecursionError, ValueError):
        _read_lines(text, table)
    else:
        _read_document(text, document, table, by_line)


def _read_document(text: str, document: Any, table: Table, by_line: bool) -> None:
    start = len(text) - len(text.lstrip())
    if rows := _rows_of_columns(document, table.shape, by_line):
        for row in rows:
            table.add_object(1, row)
        return
    if isinstance(document, dict) and (key := rows_key(document, table.shape)):
        table.wrapper = document
        members = _values(text, start + 1)
        start = next(at for (_, _, name), (_, at, _) in zip(members, members, strict=True) if name == key)
    elif not isinstance(document, list):
        table.add_object(text.count("\n", 0, start) + 1, document)
        return
    for line, _, value in _values(text, start + 1):
        table.add_object(line, value)


def _rows_of_columns(document: Any, shape: Shape, by_line: bool) -> list[dict[str, Any]]:
    """pandas writes the names apart, or an object for each column, by row number. Others write a list."""
    match document:
        case {"columns": [*names], "data": [*rows]} if all(isinstance(name, str) for name in names) and all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return [dict(zip(names, row, strict=True)) for row in rows]
    if not (isinstance(document, dict) and shape.recognises(document)):
        return []
    first, *others = columns = list(document.values())
    if all(isinstance(column, dict) for column in columns):
        if not all(column.keys() == first.keys() for column in others) or not all(map(str.isdecimal, first)):
            return []
        columns = [[column[number] for number in first] for column in columns]
    elif by_line or not (
        all(isinstance(column, list) and len(column) == len(first) > 1 for column in columns)
        and all(isinstance(cell, str) for cell in first)
        and not any(plain(name) in _LISTS_OF_A_ROW for name in document)
        and not rows_key(document, shape)
    ):
        return []
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]


def _read_series(text: str, table: Table) -> None:
    """Indented objects one after another, as `jq` prints them."""
    try:
        for line, _, value in _values(text, 0):
            table.add_object(line, value)
    except (RecursionError, ValueError) as error:
        table.problem(getattr(error, "lineno", 1), _reason(error))


def _read_lines(text: str, table: Table) -> None:
    # Not splitlines(), which also breaks at U+2028 inside a string.
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        if content := content.strip().lstrip("\ufeff"):
            try:
                table.add_object(line, *loads(content))
            except (RecursionError, ValueError) as error:
                table.problem(line, _reason(error))


def _values(text: str, at: int) -> Iterator[tuple[int, int, Any]]:
    """Line, offset and value of each JSON value from `at` to the end of its container."""
    line, counted = 1, 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and text[gap.end() : gap.end() + 1] not in "]}":
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        value, at = _DECODER.raw_decode(text, counted)
        yield line, counted, value


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        start = max(error.doc.rfind("\n", 0, max(0, error.pos - 1)) + 1, error.pos - 20)
        near = " ".join(error.doc[start : error.pos + 20].split())
        return f"is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}, near {near!r}"
    return limits.TOO_DEEP if isinstance(error, RecursionError) else "has a number with too many digits"
