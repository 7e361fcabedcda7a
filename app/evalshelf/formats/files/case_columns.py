"""Proposes which column of a file holds which field of a case."""

import re
from collections.abc import Mapping
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.cases import CaseField, ColumnMapping
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import clean
from evalshelf.formats.files.table import Shape, Table, plain
from evalshelf.formats.messages import decoded
from evalshelf.rules.common.wording import as_text

# In an exported CSV, this column lists the row's cells that are written as JSON.
JSON_CELLS = "json_cells"

# Best first.
_NAMES: dict[CaseField, str] = {
    "id": "id caseid testcaseid itemid evalid testid exampleid sampleid questionid taskid",
    "input": "input inputs inputjson question query prompt userinput userquery userprompt usermessage"
    " usercontent messages instruction request problem vars",
    "reference": "reference expectedoutput referenceanswer referenceoutput referenceoutputs groundtruth"
    " groundtruthjson groundtruths ideal idealanswer expected expectedanswer expectedresponse expectations"
    " bestanswer correctanswer goldanswer finalresponse target answer output outputs",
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
    known=frozenset([*" ".join(_NAMES.values()).split(), _TURNS]),
    required=frozenset([*_NAMES["input"].split(), _TURNS]),
    max_rows=limits.CASES_PER_SET,
    too_many=f"The file has more than the limit of {limits.CASES_PER_SET:,} cases a set.",
)


def choose_columns(table: Table, chosen: ColumnMapping) -> dict[CaseField, str]:
    """The user's choices, and proposals for the other fields. Null leaves a field unmapped."""
    by_name = {plain(column): column for column in reversed(table.columns)}
    mapping: dict[CaseField, str] = {}
    for field, wanted in chosen.items():
        if wanted:
            if wanted not in table.columns and plain(wanted) not in by_name:
                raise Invalid.at(f"mapping.{field}", f"there is no column {wanted!r}. {columns_found(table)}")
            mapping[field] = wanted if wanted in table.columns else by_name[plain(wanted)]
    for field in _NAMES:
        free = {name: column for name, column in by_name.items() if column not in mapping.values()}
        if field not in chosen and (column := _propose(field, free)) and _suits(field, column, table):
            mapping[field] = column
    turns = by_name.get(_TURNS)
    if (
        turns
        and {"input", "follow_ups"}.isdisjoint([*mapping, *chosen])
        and _suits("follow_ups", turns, table)
    ):
        mapping["input"] = mapping["follow_ups"] = turns
    return mapping


def columns_found(table: Table) -> str:
    return clean(f"The columns found are: {', '.join(column[:60] for column in table.columns[:50])}.")


def _propose(field: CaseField, free: Mapping[str, str]) -> str | None:
    names, prefixes = _NAMES[field].split(), _PREFIXES.get(field, ())
    for name in names:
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


def _suits(field: CaseField, column: str, table: Table) -> bool:
    """Other tools use these names for other things, which belong in the metadata."""
    values: Any = (row.cells[column] for row in table.rows if row.cells.get(column) is not None)
    match field:
        case "source":
            return any(isinstance(source := decoded(value), dict) and "kind" in source for value in values)
        case "status":
            return all(str(value).strip().upper() in ("ACTIVE", "ARCHIVED") for value in values)
        case "metadata":
            return all(isinstance(value, dict) or str(value).lstrip().startswith("{") for value in values)
        case "follow_ups":
            texts = [as_text(value).strip().lower() for value in values]
            return not texts or not all(text.isdecimal() or text in _FLAGS for text in texts)
        case "checks":
            texts = [text for value in values if (text := as_text(value).strip()) not in ("", "[]")]
            return not texts or any(_A_CHECK.search(text) for text in texts)
    return True
