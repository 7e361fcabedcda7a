"""Reads a file of cases."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, get_args

from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.case_checks import CaseCheck, CheckType
from evalshelf.contracts.cases import RARE_FIELDS, UPLOAD, Case, CaseField, ColumnMapping, Source
from evalshelf.contracts.errors import Detail, Invalid
from evalshelf.contracts.files import AS_FOUND, HowRead, Reading
from evalshelf.contracts.validation import clean, parse, unstorable
from evalshelf.formats.files import cells, conversations, paths, promptfoo_tests
from evalshelf.formats.files.case_columns import CASE_FILE, JSON_CELLS, SEVERAL_ANSWERS, choose_columns
from evalshelf.formats.files.reader import read_table
from evalshelf.formats.files.table import Row, Table, plain
from evalshelf.formats.messages import decoded
from evalshelf.rules.common.calls import names_of
from evalshelf.rules.common.wording import listing, plural
from evalshelf.rules.sets.inputs import generated_id

_CHECK_KEYS = {plain(name): name for name in CaseCheck.model_fields}
_CHECK_TYPES = {plain(name): name for name in get_args(CheckType)}


@dataclass
class CaseFile:
    """What could be read, beside what could not, so that a preview can show both."""

    how: HowRead = field(default_factory=HowRead)
    mapping: dict[CaseField, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    problems: list[Detail] = field(default_factory=list)
    # By id, the inputs that earlier releases read otherwise, and that a set may hold so.
    once_read: dict[str, str] = field(default_factory=dict)

    @property
    def without_reference(self) -> int:
        return sum(case.reference is None for case in self.cases)

    def checked(self) -> list[Case]:
        if self.problems:
            raise Invalid.listing(self.problems)
        return self.cases


def read_case_file(
    data: bytes,
    filename: str,
    chosen: ColumnMapping | None = None,
    reading: Reading = AS_FOUND,
    source: Source = UPLOAD,
) -> CaseFile:
    """`source` is for the cases that name none."""
    table = conversations.one_row_a_turn(read_table(data, filename, CASE_FILE, reading))
    proposed, file = promptfoo_tests.adapt(table), CaseFile(warnings=table.warnings)
    if table.textual and JSON_CELLS in table.columns:
        table.columns.remove(JSON_CELLS)
    offered = paths.offered(table)
    if table.columns:
        file.mapping = choose_columns(table, chosen or {}, proposed)
    if "input" in file.mapping:
        file.warnings += table.doubts_of_header() if reading.header_row is None else []
        _read_rows(table, file, source)
    elif table.columns:
        table.report([Detail(field="input", message=f"no column was found for it. {table.columns_found()}")])
    if not file.cases and not table.problems:
        table.report([Detail(message="The file holds no cases.")])
    file.how = table.how_read(offered)
    file.problems = sorted(table.problems, key=lambda detail: detail.line or 0)
    return file


def _read_rows(table: Table, file: CaseFile, source: Source) -> None:
    lines: dict[str, int] = {}
    repeats: Counter[str] = Counter()
    skipped = scripted = 0
    _empty_nan(table, file.mapping["input"])
    for row in table.rows:
        if table.textual and not any(file.mapping.get(key) in row.cells for key in ("id", "input")):
            skipped += 1
            continue
        try:
            fields = _fields(row, file.mapping, table)
            case = parse(Case, {"id": "?", "source": source, **fields}, row.line)
        except Invalid as error:
            table.report(error.details)
            continue
        if "id" not in fields:
            # Without arguments, so that a row keeps the id that it got before they were read.
            parts = [case.input, case.reference, case.expected_tools, case.tags, case.metadata or None]
            parts += case.model_dump(include={"follow_ups", "checks"}).values()
            repeats[first := generated_id(parts)] += 1
            case.id = first + (f"-{repeats[first]}" if repeats[first] > 1 else "")
        if case.id in lines:
            table.problem(row.line, f"{case.id!r} is also the id on line {lines[case.id]}", "id")
            continue
        lines[case.id] = row.line
        file.cases.append(case)
        scripted += file.mapping["input"] in (case.metadata or ()) and bool(
            case.follow_ups or _turns_column(file.mapping)
        )
        if once := _once_read(table, row.line, file.mapping["input"], case.input):
            file.once_read[case.id] = once
    if scripted:
        file.warnings.append(
            f"The agent will answer live, so the replies among the turns of {plural(scripted, 'case')}"
            " are not played. They are kept in the metadata."
        )
    if skipped:
        file.warnings.append(f"Skipped {plural(skipped, 'row')} with neither an input nor an id.")
    column = file.mapping.get("reference", "reference")
    if plain(column) == "answer" and (lists := sum(isinstance(c.reference, list) for c in file.cases)):
        file.warnings.append(
            f"In {plural(lists, 'case')}, the reference is a list, which counts as one value. If any of its"
            " items is right, name the column answers."
        )
    if archived := [case.id for case in file.cases if case.status == "ARCHIVED"]:
        file.warnings.append(
            f"The column {clean(file.mapping['status'])} archives {plural(len(archived), 'case')},"
            f" which pulls and runs leave out: {listing(archived)}."
        )


def _empty_nan(table: Table, input_column: str) -> None:
    found: dict[str, None] = {}
    for row in () if table.textual else table.rows:
        for column, value in () if row.known_storable else row.cells.items():
            if column != input_column and unstorable(value):
                row.cells[column] = emptied = cells.without_nan(value)
                found |= {} if unstorable(emptied) else {f"{column} on line {row.line}": None}
    if found:
        table.warnings.append(clean(f"NaN was read as empty: {listing(list(found))}."))


def _once_read(table: Table, line: int, column: str, given: Any) -> str | None:
    """Earlier releases took a cell's bare value, and any text but Unicode for Windows-1252."""
    if table.encoding and not table.encoding.lower().startswith("utf") and isinstance(given, str):
        return given.encode(table.encoding, "replace").decode("cp1252", "replace")
    return table.unformatted.get((line, column))


def _fields(row: Row, mapping: dict[CaseField, str], table: Table) -> dict[str, Any]:
    rest = {column: value for column, value in row.cells.items() if value is not None}
    as_json = rest.pop(JSON_CELLS, "").split() if table.textual else []
    fields: dict[str, Any] = {}
    for name, column in mapping.items():
        if (value := row.cells.get(column)) is None:
            # An emptied cell clears the field, where a replacement would else keep it.
            fields |= {name: []} if table.textual and name in RARE_FIELDS and name not in fields else {}
            continue
        rest.pop(column, None)
        try:
            if column == _turns_column(mapping):
                turns = conversations.played(cells.listed(value))
                fields |= {"input": turns.input, "follow_ups": turns.follow_ups}
                rest |= {column: value} if turns.has_replies else {}
            elif name == "input" and (chats := conversations.nested(value)):
                fields |= {"input": chats.input} | (
                    {"follow_ups": chats.follow_ups} if chats.follow_ups else {}
                )
                rest |= {column: value} if chats.has_replies else {}
            elif column in as_json:
                fields[name] = cells.structure(value)
            elif name in ("expected_tools", "expected_calls"):
                _expect(fields, name, cells.calls(value))
            elif (value := _convert(name, value, column, table.textual)) is not None:
                fields[name] = value
        except ValueError as error:
            raise Invalid.listing([Detail(line=row.line, field=name, message=str(error))]) from None
    if rest and isinstance(metadata := fields.get("metadata", {}), dict):
        fields["metadata"] = {**rest, **metadata}
    return fields


def _turns_column(mapping: dict[CaseField, str]) -> str | None:
    return mapping["input"] if mapping["input"] == mapping.get("follow_ups") else None


def _expect(fields: dict[str, Any], name: CaseField, calls: list[ToolCall]) -> None:
    """Either column may hold arguments."""
    names = names_of(calls)
    if names and fields.get("expected_tools") not in (None, [], names):
        raise ValueError("names other tools than the row's other column of tools. Correct or empty one")
    if names or name == "expected_tools":
        fields["expected_tools"] = names or fields.get("expected_tools", [])
    if name == "expected_calls" or any(call.arguments for call in calls):
        expected = [{"name": call.name, "arguments": call.arguments} for call in calls]
        fields["expected_calls"] = expected or fields.get("expected_calls", [])


def _check(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    spelt = {_CHECK_KEYS.get(plain(key), key): value for key, value in item.items()}
    if isinstance(kind := spelt.get("type"), str):
        spelt["type"] = _CHECK_TYPES.get(plain(kind), kind)
    return spelt


def _convert(name: CaseField, value: Any, column: str, textual: bool) -> Any:
    match name, value:
        case "id", int() | float() if not isinstance(value, bool):
            return str(value).removesuffix(".0")
        case "id", str():
            return value.strip() if textual else value or None
        case "tags", _:
            return cells.names(value)
        case "follow_ups" | "checks", str() if not value.strip():
            return []
        case "follow_ups", _:
            return list(map(conversations.user_text, cells.listed(value)))
        case "checks", _:
            return list(map(_check, cells.listed(value)))
        case "source" | "metadata", str():
            return cells.structure(value)
        case "status", str():
            return value.strip().upper() or None
        case "reference", _ if plain(column.rpartition(".")[2]) in SEVERAL_ANSWERS:
            return cells.answers(value)
    return decoded(value) if textual and plain(column).endswith("json") else value
