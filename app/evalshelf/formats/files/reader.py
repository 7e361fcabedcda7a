"""The one reader behind every upload."""

import re
from pathlib import PurePath

from evalshelf.contracts.errors import Invalid
from evalshelf.formats.files.delimited import read_delimited
from evalshelf.formats.files.documents import read_json
from evalshelf.formats.files.table import Shape, Table
from evalshelf.formats.files.workbook import read_workbook
from evalshelf.formats.files.yaml_documents import read_yaml

# Given a free choice, chardet takes a short Windows-1252 file for another code page one time in four.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_YAML_START = re.compile(r"(?:#[^\n]*\n|\s)*+(?:---|- |\w+:[ \t]*[\r\n])")
_JSON_START = re.compile(r'\s*+(?:\{\s*["}]|\[\s*[{\]])')


def read_table(data: bytes, filename: str, shape: Shape) -> Table:
    table = Table(shape)
    if data.startswith(b"PK\x03\x04"):
        read_workbook(data, table)
        return table
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an old or password-protected Excel file. Save it as xlsx or CSV.")
    text = decode(data)
    suffix = PurePath(filename).suffix.lower()
    if suffix in (".yaml", ".yml"):
        read_yaml(text, table)
    elif _JSON_START.match(text) or (suffix in (".json", ".jsonl", ".ndjson") and text.strip()):
        read_json(text, table, by_line=suffix != ".json")
    elif suffix not in (".csv", ".tsv") and _YAML_START.match(text):
        read_yaml(text, table)
    else:
        read_delimited(text, table)
    return table


def decode(data: bytes) -> str:
    # Imported here, to keep it out of the server's start.
    import chardet

    # Without an ending, an accent in the last byte would be taken for UTF-8 that was cut short.
    ended = data + b"\n\n"
    found = chardet.detect(ended, max_bytes=len(ended), include_encodings=_ENCODINGS)
    try:
        # It names none for text with many control characters, such as a terminal's colours.
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise Invalid(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, and not an xlsx workbook."
        ) from None
