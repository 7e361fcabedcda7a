"""Reads the cells of a result's fields, as people and harnesses write them."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from evalshelf.contracts.errors import Detail, Invalid
from evalshelf.contracts.validation import clean
from evalshelf.formats.files import cells
from evalshelf.formats.files.table import Row
from evalshelf.formats.messages import decoded
from evalshelf.formats.results import values
from evalshelf.rules.common.calls import as_reported
from evalshelf.rules.common.chats import chat_in
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.scoring.passing import label_verdict

_NO = cells.NOTHING | {"false", "no", "0", "0.0"}
_FORMS = {"trace_id": "[0-9a-fA-F]{32}", "span_id": "[0-9a-fA-F]{16}", "trial": r"[0-9]{1,9}(\.0)?"}


def suits(field: str, given: Sequence[Any]) -> bool:
    """Other tools use these names for other things."""
    if field == "tools_called":
        try:
            return all(cells.calls(cell) is not None for cell in given if cell == cell)
        except ValueError:
            return False
    form = _FORMS.get(field)
    return not form or all(re.fullmatch(form, as_text(cell).strip()) for cell in given if cell == cell != "")


def fault(row: Row, field: str, message: str) -> Invalid:
    return Invalid.listing([Detail(line=row.line, field=clean(field), message=message)])


def read(row: Row, mapping: dict[str, str], textual: bool) -> dict[str, Any]:
    fields = {}
    for field, column in mapping.items():
        value = row.cells.get(column)
        if value is None or (value == "" and field != "output") or (field != "score" and value != value):
            continue
        if isinstance(value, str) and field != "output" and (textual or field != "case_id"):
            value = value.strip()
        try:
            if (read := _CONVERTERS[field](value) if field in _CONVERTERS else value) is not None:
                fields["latency_ms" if field == "latency_s" else field] = read
        except ValueError as error:
            if field == "score" and label_verdict(as_text(value)) is not None:
                fields["label"] = value
                continue
            raise fault(row, field, str(error)) from None
    return fields


def exported_score(value: Any) -> Finding:
    """As a run's export writes it."""
    try:
        number = cells.number(value)
    except ValueError:
        if value.strip().lower() in cells.NO_NUMBER:
            return values.no_score(value)
        return Finding(error=value[7:]) if value.startswith("error: ") else Finding(label=value)
    return Finding(number) if number == number else values.no_score(value)


def read_tags(value: Any) -> list[str]:
    try:
        return cells.names(value) if value == value else []
    except ValueError:
        return [as_text(value)]


def _milliseconds(value: Any, unit: int) -> Any:
    if cells.is_nothing(value):
        return None
    if not isinstance(value, str | int | float):
        return value
    number, own_unit = cells.duration(value)
    return number * (own_unit or unit)


def _rerun(value: Any) -> Any:
    text = as_text(value).lower()
    return text not in _NO and (text in ("1.0", "x") or value)


def _error(value: Any) -> str | None:
    """Harnesses also write a flag here, and `false` is no error."""
    text = as_text(value).strip()
    return None if text.lower() in _NO else text


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "case_id": lambda value: str(value) if type(value) is int else value,
    "score": lambda value: None if cells.is_nothing(value) else cells.number(value),
    "rerun": _rerun,
    "latency_ms": lambda value: _milliseconds(value, 1),
    "latency_s": lambda value: _milliseconds(value, 1000),
    "trial": lambda value: cells.number(value) if isinstance(value, str) else value,
    "tools_called": lambda value: as_reported(cells.calls(value)),
    # Other harnesses use this name for other things.
    "chat": lambda value: chat_in(decoded(value)),
    "label": lambda value: None if as_text(value).lower() == "nan" else as_text(value),
    "explanation": as_text,
    "error": _error,
    "agent_error": _error,
}
