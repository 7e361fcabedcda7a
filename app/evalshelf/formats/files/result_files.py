"""Reads a file of run results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, Detail, Invalid
from evalshelf.contracts.runs import ResultRow
from evalshelf.contracts.validation import parse
from evalshelf.formats.files import cells, usage_columns
from evalshelf.formats.files.case_columns import columns_found
from evalshelf.formats.files.reader import read_table
from evalshelf.formats.files.table import Row, Shape, Table, plain
from evalshelf.formats.messages import decoded
from evalshelf.rules.common.calls import as_reported
from evalshelf.rules.common.chats import chat_in
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.scoring.passing import label_verdict

# Best first.
_NAMES = {
    "case_id": "caseid case testcaseid itemid id",
    "name": "name evaluatorname scorename metric evaluator",
    "score": "score value",
    "trial": "trial attempt repetition",
    "explanation": "explanation reason reasoning comment",
    "output": "output actualoutput",
    "output_reasoning": "outputreasoning",
    "tools_called": "toolscalled toolcalls",
    "chat": "chat",
} | {
    name: plain(name)
    for name in ("label", "error", "evaluator", "trace_id", "span_id", "latency_ms", "agent_error", "rerun")
}

_SCORE_OR_CRASH = frozenset(["score", "label", "error", "agent_error"])
_CONTENT = _SCORE_OR_CRASH | {"output", "tools_called"}
_NO = cells.NOTHING | {"false", "no", "0", "0.0"}
_LAYOUTS = "Give each row a name and a score or label, or head each evaluator's column score_NAME."

RESULT_FILE = Shape(
    known=frozenset(" ".join([*_NAMES.values(), *usage_columns.NAMES.values()]).split()),
    required=frozenset(_NAMES["case_id"].split()),
    max_rows=limits.RESULT_ROWS,
    too_many=f"The file has more than the limit of {limits.RESULT_ROWS:,} rows.",
)


@dataclass
class ResultFile:
    rows: list[ResultRow]
    warnings: list[str]


def read_result_file(data: bytes, filename: str) -> ResultFile:
    try:
        table = read_table(data, filename, RESULT_FILE)
        rows = list(_read_rows(table))
        table.check()
    except Invalid as error:
        raise BadData(error.message, error.details) from None
    if not rows:
        raise BadData("The file holds no results.")
    return ResultFile(rows, table.warnings)


def _read_rows(table: Table) -> Iterator[ResultRow]:
    free = {plain(column): column for column in reversed(table.columns)}
    mapping, of_usage = _take(free, _NAMES), _take(free, usage_columns.NAMES)
    if table.rows and "case_id" not in mapping:
        table.report(
            [Detail(line=table.rows[0].line, field="case_id", message=f"is required. {columns_found(table)}")]
        )
        return
    # One column for each evaluator, as in an exported run.
    wide = [
        column for column in table.columns if column.lower().startswith("score_") and plain(column) in free
    ]
    # Beside a column that is left out, costs alone would hide a misspelt score.
    has_only_usage = of_usage.keys() - {"model"} and not free
    if table.rows and not (wide or has_only_usage) and _CONTENT.isdisjoint(mapping):
        message = f"No column holds a result. {columns_found(table)} {_LAYOUTS}"
        table.report([Detail(line=table.rows[0].line, message=message)])
        return
    scores_in = mapping.get("score") or (None if wide else mapping.get("label"))
    usage = usage_columns.UsageColumns(of_usage)
    for row in table.rows:
        try:
            fields = _fields(row, mapping, table.textual)
            if of_usage:
                fields |= usage.read(row, fields)
            scored = [column for column in wide if row.cells.get(column) is not None]
            for column in scored:
                yield parse(ResultRow, {**fields, "name": column[6:], **_wide(row.cells[column])}, row.line)
            if not scored:
                # An object without the key has no blank score. It may have misspelt the key.
                has_cell = scores_in is not None and (table.textual or scores_in in row.cells)
                if has_cell and "name" in fields and _SCORE_OR_CRASH.isdisjoint(fields):
                    fields |= _no_score(row.cells.get(scores_in or ""))
                # A text cell can spell NaN, which the contract refuses, or JSON, which only a walk can check.
                storable = row.known_storable and fields.keys().isdisjoint(("tools_called", "chat"))
                yield parse(ResultRow, fields, row.line, storable)
        except Invalid as error:
            table.report(error.details)
    table.warnings.extend(usage.warnings())


def _take(free: dict[str, str], names: dict[str, str]) -> dict[str, str]:
    """Maps each field to the column of its best name, which is then no longer free."""
    mapping = {}
    for field, known in names.items():
        if name := next((name for name in known.split() if name in free), None):
            mapping[field] = free.pop(name)
    return mapping


def _fields(row: Row, mapping: dict[str, str], textual: bool) -> dict[str, Any]:
    fields = {}
    for field, column in mapping.items():
        value = row.cells.get(column)
        if value is None or (value == "" and field != "output"):
            continue
        if isinstance(value, str) and field != "output" and (textual or field != "case_id"):
            value = value.strip()
        try:
            if (read := _CONVERTERS[field](value) if field in _CONVERTERS else value) is not None:
                fields[field] = read
        except ValueError as error:
            if field == "score" and label_verdict(as_text(value)) is not None:
                fields["label"] = value
                continue
            raise Invalid.listing([Detail(line=row.line, field=field, message=str(error))]) from None
    return fields


def _no_score(cell: Any) -> dict[str, Any]:
    """An evaluator that was asked and gave no number has failed."""
    return {"error": f"the score is {as_text(cell).strip() or 'blank'}"}


def _wide(value: Any) -> dict[str, Any]:
    try:
        number = cells.number(value)
    except ValueError:
        if value.strip().lower() in cells.NO_NUMBER:
            return _no_score(value)
        return {"error": value[7:]} if value.startswith("error: ") else {"label": value}
    return {"score": number} if number == number else _no_score(value)


def _score(value: Any) -> Any:
    return None if cells.is_nothing(value) else cells.number(value)


def _rerun(value: Any) -> Any:
    text = as_text(value).lower()
    return text not in _NO and (text in ("1.0", "x") or value)


def _identifier(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _chat(value: Any) -> Any:
    """Other harnesses use this name for other things."""
    return chat_in(decoded(value))


def _error(value: Any) -> str | None:
    """Harnesses also write a flag here, and `false` is no error."""
    text = as_text(value).strip()
    return None if text.lower() in _NO else text


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "case_id": _identifier,
    "score": _score,
    "rerun": _rerun,
    "latency_ms": cells.number,
    "trial": lambda value: cells.number(value) if isinstance(value, str) else value,
    "tools_called": lambda value: as_reported(cells.calls(value)),
    "chat": _chat,
    "label": lambda value: None if as_text(value).lower() == "nan" else as_text(value),
    "explanation": as_text,
    "error": _error,
    "agent_error": _error,
}
