"""CSV and TSV. The separator is the one that makes a header of the header row."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from evalshelf.contracts import limits
from evalshelf.formats.files import grid
from evalshelf.formats.files.table import Shape, Table

csv.field_size_limit(limits.BODY_BYTES)
_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])')
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
_SAMPLE = 256 * 1024


def read_delimited(text: str, table: Table) -> None:
    table.textual = True
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() :]
    options = [(_fitness(text[:_SAMPLE], mark, table.shape), mark) for mark in _SEPARATORS]
    (*_, spaced), separator = max(options, key=lambda option: option[0][:-1])
    # Tab-separated files often use no quoting, so a quote in one may be just a character.
    unquoted = separator == "\t" and not _quotes_are_regular(text)
    reader = csv.reader(
        _lines(text),
        delimiter=separator,
        strict=True,
        skipinitialspace=spaced,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
    )

    def lines() -> Iterator[grid.NumberedRow]:
        while True:
            line = reader.line_num + 1
            try:
                yield line, next(reader)
            except StopIteration:
                return
            except csv.Error:
                table.problem(
                    line, 'has a quote that is not closed, or text after one. Write a quote in a cell as ""'
                )

    grid.read_grid(lines(), table)


def _lines(text: str) -> Iterator[str]:
    """Not a StringIO, which would copy the text at four bytes a character."""
    return (line[0] for line in _LINE.finditer(text))


def _fitness(text: str, separator: str, shape: Shape) -> tuple[int, int, bool]:
    """Known names in the header, its width, and whether it was typed with a space after each separator."""
    rows = enumerate(csv.reader(_lines(text), delimiter=separator))
    top = list(islice(grid.filled(rows), grid.HEADER_WITHIN))
    if not top:
        return 0, 0, False
    cells = top[grid.find_header(top, shape)][1]
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)
    return shape.recognises(cells) if len(cells) > 1 else 0, grid.width(cells), spaced


def _quotes_are_regular(text: str) -> bool:
    try:
        for _ in csv.reader(_lines(text), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True
