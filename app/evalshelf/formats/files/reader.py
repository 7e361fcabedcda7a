"""The one reader behind every upload."""

import re
from pathlib import PurePath

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.files import AS_FOUND, Reading
from evalshelf.formats.files import archives
from evalshelf.formats.files.delimited import read_delimited
from evalshelf.formats.files.documents import read_json
from evalshelf.formats.files.table import Shape, Table
from evalshelf.formats.files.text import Decoded, decode
from evalshelf.formats.files.workbook import read_workbook

_YAML_START = re.compile(r"(?:#[^\n]*\n|\s)*+(?:---|- |\w+:[ \t]*[\r\n])")
_FENCE = re.compile(r"(\s*+)(`{3,}+|~{3,}+)[\w ]*+(?=\r?\n)")
_JSON_START = re.compile(r'\s*+(?:\{\s*["}]|\[\s*[{\]])')


def read_table(data: bytes, filename: str, shape: Shape, reading: Reading = AS_FOUND) -> Table:
    if archives.is_zip(data):
        read_workbook(data, table := Table(shape), reading)
        return table
    return read_text(text_of(data, reading), filename, shape, reading)


def text_of(data: bytes, reading: Reading) -> Decoded:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        raise Invalid("This is a Parquet file. Save it as JSONL or CSV.")
    decoded = decode(data, reading.encoding)
    return decoded._replace(text=_unfenced(decoded.text))


def _unfenced(text: str) -> str:
    """As it is copied from a chat or a README. Its lines keep their numbers."""
    if (opening := _FENCE.match(text)) and (closed := text.rstrip()).endswith(f"\n{opening[2]}"):
        return opening[1] + closed[opening.end() : -len(opening[2])]
    return text


def read_text(decoded: Decoded, filename: str, shape: Shape, reading: Reading) -> Table:
    table = Table(shape, encoding=decoded.encoding, warnings=list(decoded.warnings))
    text, suffix = decoded.text, PurePath(filename).suffix.lower()
    if suffix in (".yaml", ".yml"):
        _read_yaml(text, table)
    elif _JSON_START.match(text) or (suffix in (".json", ".jsonl", ".ndjson") and text.strip()):
        read_json(text, table, by_line=suffix != ".json")
    elif suffix not in (".csv", ".tsv") and _YAML_START.match(text):
        _read_yaml(text, table)
    else:
        read_delimited(text, table, reading.header_row)
    return table


def _read_yaml(text: str, table: Table) -> None:
    # Imported here, since a command that reads other files would wait for it.
    from evalshelf.formats.files.yaml_documents import read_yaml

    read_yaml(text, table)
