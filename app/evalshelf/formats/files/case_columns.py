"""Proposes which column of a file holds which field of a case."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.cases import CaseField, ColumnMapping
from evalshelf.contracts.errors import Invalid
from evalshelf.formats.files import cells, paths
from evalshelf.formats.files.table import Shape, Table, plain
from evalshelf.formats.messages import decoded
from evalshelf.rules.common.chats import chat_in
from evalshelf.rules.common.wording import as_text

# In an exported CSV, this column lists the row's cells that are written as JSON.
JSON_CELLS = "json_cells"

# Where one of these holds a list, any of its items is right.
SEVERAL_ANSWERS = (
    *("answers", "references", "referenceanswers", "expectedanswers", "expectedoutputs", "correctanswers"),
    *("goldanswers", "goldenanswers", "possibleanswers", "acceptedanswers", "acceptableanswers", "targets"),
)
# In an object, these name its list of rows, so only a table's column of that name is an input.
_PLURAL_INPUTS = ("questions", "prompts", "queries", "userinputs", "userqueries")

# Best first.
_NAMES: dict[CaseField, str] = {
    "id": "id caseid testcaseid itemid evalid testid exampleid sampleid questionid taskid",
    "input": "input inputs inputjson question query prompt userinput userquery userprompt usermessage"
    " usercontent messages instruction request problem vars",
    "reference": "reference expectedoutput referenceanswer referenceoutput referenceoutputs groundtruth"
    " groundtruthjson groundtruths ideal idealanswer expected expectedanswer expectedresponse expectations"
    " bestanswer correctanswer goldanswer finalresponse target truth answer output outputs finalanswer "
    + " ".join(SEVERAL_ANSWERS),
    "expected_tools": "expectedtools expectedtooluse expectedtoolcalls referencetoolcalls tooluses tools",
    "tags": "tags tag",
    "metadata": "metadata metadatajson additionalmetadata",
    "source": "source",
    "status": "status",
    "follow_ups": "followups",
    "expected_calls": "expectedcalls",
    "checks": "checks",
}
# The input and its follow-ups in one list.
_TURNS = "turns"
_PREFIXES: dict[CaseField, tuple[str, ...]] = {"input": ("input",), "reference": ("output", "reference")}
_FLAGS = ("true", "false")
_A_CHECK = re.compile(r"""(?i)\btype["']?\s*:""")
_NEVER_A_REFERENCE = ("actualoutput", "tokens", "length", "toolcalls")

CASE_FILE = Shape(
    known=frozenset([*" ".join(_NAMES.values()).split(), _TURNS, *_PLURAL_INPUTS]),
    required=frozenset([*_NAMES["input"].split(), _TURNS]),
    max_rows=limits.CASES_PER_SET,
    too_many=f"The file has more than the limit of {limits.CASES_PER_SET:,} cases a set.",
)


def names_of(field: CaseField) -> list[str]:
    return [*_NAMES[field].split(), *(_PLURAL_INPUTS if field == "input" else ())]


def choose_columns(
    table: Table, chosen: ColumnMapping, proposed: Mapping[CaseField, str]
) -> dict[CaseField, str]:
    """The user's choices, then what the kind of file proposes, then the usual names. Null maps nothing."""
    is_free = chosen.get("input", "instruction") == "instruction" and "input" not in chosen.values()
    if is_free and (joined := _with_instruction(table)):
        proposed = {"input": joined}
    mapping = {field: paths.column_for(table, field, wanted) for field, wanted in chosen.items() if wanted}
    for field, column in (_by_position(table) if table.header_row == 0 else proposed).items():
        if field not in chosen and column not in mapping.values():
            mapping[field] = column
    by_name = {plain(column): column for column in reversed(table.columns)}
    for field in _NAMES:
        free = {name: column for name, column in by_name.items() if column not in mapping.values()}
        is_open = field not in chosen and field not in mapping
        if is_open and (found := _propose(field, free)) and _suits(field, found, table):
            mapping[field] = found
    turns = by_name.get(_TURNS)
    if (
        turns
        and {"input", "follow_ups"}.isdisjoint([*mapping, *chosen])
        and _suits("follow_ups", turns, table)
    ):
        mapping["input"] = mapping["follow_ups"] = turns
    if "input" not in {*mapping, *chosen}:
        _propose_paths(table, mapping, chosen)
    return {field: mapping[field] for field in _NAMES if field in mapping}


def _with_instruction(table: Table) -> str | None:
    """In Alpaca's layout, `input` only adds to `instruction`, and is often empty."""
    asked, added = ([row.cells.get(name) or "" for row in table.rows] for name in ("instruction", "input"))
    is_text = all(isinstance(text, str) for text in (*asked, *added))
    if not (is_text and "input" in table.columns and all(asked) and not all(added)):
        return None
    for row, *parts in zip(table.rows, asked, added, strict=True):
        row.cells.pop("input", None)
        row.cells["instruction"] = "\n\n".join(filter(None, parts))
    table.columns.remove("input")
    table.warnings.append("The column input is empty in places, so it was added to the end of instruction.")
    return "instruction"


def _by_position(table: Table) -> dict[CaseField, str]:
    """Without a header: an id, if the first column looks like one, then the input, then a last answer."""
    first = [cell.strip() for cell in table.values(table.columns[0])]
    is_id = len(set(first)) == len(table.rows) and not any(" " in cell for cell in first)
    has_id = is_id and len(table.columns) > 1 and (len(table.columns) > 2 or first[0][-1].isdigit())
    fields: list[CaseField] = ["id", "input", "reference"] if has_id else ["input", "reference"]
    return dict(zip(fields[: -1 if len(table.columns) > len(fields) else None], table.columns, strict=False))


def _propose_paths(table: Table, mapping: dict[CaseField, str], chosen: ColumnMapping) -> None:
    """For cases that are wrapped, as in `{"item": {"question": …}}`."""
    by_name = {plain(path.rpartition(".")[2]): path for path in reversed(paths.offered(table))}
    fields: tuple[CaseField, ...] = "input", "reference", "id"
    for field in fields:
        if not (field in chosen or field in mapping) and (path := _propose(field, by_name)):
            with suppress(Invalid):
                mapping[field] = paths.column_for(table, field, path)
        if "input" not in mapping:
            return


def _propose(field: CaseField, free: Mapping[str, str]) -> str | None:
    prefixes = _PREFIXES.get(field, ())
    for name in names_of(field):
        for prefix in ("", *prefixes, *(f"{prefix}s" for prefix in prefixes)):
            if prefix + name in free:
                return free[prefix + name]
    prefixed = [
        column
        for name, column in free.items()
        if column.lower().startswith(tuple(prefix + mark for prefix in prefixes for mark in "_. "))
        and not name.endswith(_NEVER_A_REFERENCE)
    ]
    return prefixed[0] if len(prefixed) == 1 else None


def _is_on_offer(cell: Any) -> bool:
    """Whether it defines tools, as a model is told of them, and so names no calls."""
    try:
        tools = [one.get("function", one) for one in cells.listed(cell) if isinstance(one, dict)]
    except ValueError:
        return False
    return any(isinstance(tool, dict) and _defines(tool) for tool in tools)


def _defines(tool: dict[str, Any]) -> bool:
    keys, parameters = set(map(plain, tool)), tool.get("parameters")
    is_schema = isinstance(parameters, dict) and (
        "properties" in parameters or parameters == {"type": "object"}
    )
    has_arguments = keys & {"arguments", "args", "input", "inputparameters", "toolinput"}
    return is_schema or bool(
        keys & {"description", "inputschema", "functiondeclarations"} and not has_arguments
    )


def _suits(field: CaseField, column: str, table: Table) -> bool:
    """Other tools use these names for other things, which belong in the metadata."""
    values = [value for value in table.values(column) if value == value]
    match field:
        case "input" if plain(column) in _PLURAL_INPUTS:
            return not any(isinstance(value, list) and not chat_in(value) for value in values)
        case "expected_tools" if plain(column) == "tools":
            return not any(map(_is_on_offer, values))
        case "source":
            return any(isinstance(source := decoded(value), dict) and "kind" in source for value in values)
        case "status":
            # Only as an export writes them: a team's own "Archived" must not make a case vanish.
            return all(str(value).strip() in ("ACTIVE", "ARCHIVED", "") for value in values)
        case "metadata":
            return all(isinstance(value, dict) or str(value).lstrip().startswith("{") for value in values)
        case "follow_ups":
            texts = [as_text(value).strip().lower() for value in values]
            return not texts or not all(text.isdecimal() or text in _FLAGS for text in texts)
        case "checks":
            texts = [text for value in values if (text := as_text(value).strip()) not in ("", "[]")]
            return not texts or any(_A_CHECK.search(text) for text in texts)
    return True
