"""Reads a file that a whole set is made from: a set written as JSON or YAML, or any file of cases."""

import json
from pathlib import PurePath
from typing import Any

from evalshelf.contracts.cases import HAND_WRITTEN, ColumnMapping
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.files import AS_FOUND, Reading
from evalshelf.contracts.sets import SetReplacement
from evalshelf.contracts.validation import parse
from evalshelf.formats.files.case_columns import CASE_FILE
from evalshelf.formats.files.case_files import CaseFile, read_case_file
from evalshelf.formats.files.documents import rows_key
from evalshelf.formats.files.reader import text_of
from evalshelf.formats.files.table import plain
from evalshelf.formats.files.yaml_documents import load_yaml

_FIELDS = {plain(name): name for name in ("name", "agent", "description", "metadata", "eval_id")}


def read_set_file(
    data: bytes, filename: str, chosen: ColumnMapping, reading: Reading = AS_FOUND
) -> tuple[dict[str, Any], CaseFile]:
    """The set's own fields, where the file has them, and its cases."""
    document = _set_document(data, filename, reading)
    if document is None:
        return {}, read_case_file(data, filename, chosen, reading)
    fields = {_FIELDS[plain(key)]: value for key, value in document.items() if plain(key) in _FIELDS}
    if (key := rows_key(document, CASE_FILE)) and document[key]:
        kind = "set.json" if filename.lower().endswith(".json") else "set.yaml"
        return fields, read_case_file(data, kind, chosen, reading, HAND_WRITTEN)
    # Whatever else it holds is checked as a set's fields, so that misspelt cases do not empty a set.
    others = {key: value for key, value in document.items() if plain(key) not in _FIELDS}
    parse(SetReplacement, {"agent": "?"} | {key: value for key, value in others.items() if value})
    return fields, CaseFile()


def _set_document(data: bytes, filename: str, reading: Reading) -> dict[str, Any] | None:
    suffix = PurePath(filename).suffix.lower()
    if suffix in (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson"):
        return None
    try:
        text = text_of(data, reading).text
        [document] = [json.loads(text)] if suffix == ".json" else load_yaml(text)
    except (Invalid, ValueError, RecursionError):
        # The reader of cases names what is wrong.
        return None
    is_set = isinstance(document, dict) and not CASE_FILE.fits(document)
    return document if is_set and {"agent", "cases"} & set(map(plain, document)) else None
