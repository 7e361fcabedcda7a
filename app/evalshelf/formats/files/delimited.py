"""CSV and TSV. The separator is the one that makes a header of the header row."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from statistics import mode

from evalshelf.contracts import limits
from evalshelf.formats.files import grid
from evalshelf.formats.files.table import Shape, Table
from evalshelf.rules.common.wording import listing

csv.field_size_limit(limits.BODY_BYTES)
_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])')
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
_SAMPLE = 256 * 1024


def read_delimited(text: str, table: Table, header_row: int | None = None) -> None:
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
    slips = _Slips(separator, spaced)

    def lines() -> Iterator[grid.NumberedRow]:
        while True:
            line = reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                table.problem(
                    line, 'has a quote that is not closed, or text after one. Write a quote in a cell as ""'
                )
            else:
                slips.see(line, reader.line_num, cells)
                yield line, cells

    grid.read_grid(lines(), table, header_row)
    table.warnings += slips.warnings(table.header_row or 0)


class _Slips:
    """Rows that are valid CSV, but hardly what their writer meant."""

    def __init__(self, separator: str, spaced: bool) -> None:
        # In prose, a space follows a comma.
        self._between_cells = re.compile(re.escape(separator) + ("" if spaced else "(?! )"))
        self._separator = separator
        self._lengths: dict[int, int] = {}
        self._like_prose: set[int] = set()
        self._swallowing: list[str] = []

    def see(self, line: int, last_line: int, cells: list[str]) -> None:
        if any(map(str.strip, cells)):
            self._lengths[line] = len(cells)
            if not cells[-1] and any(cell.startswith(" ") for cell in cells[1:]):
                self._like_prose.add(line)
        if last_line > line and len(cells) > 1 and self._holds_rows(cells):
            self._swallowing.append(f"{line} to {last_line}")

    def _holds_rows(self, cells: list[str]) -> bool:
        first, *later = (
            len(self._between_cells.findall(line)) >= len(cells) - 1
            for line in [*filter(str.strip, _lines(self._separator.join(cells))), ""]
        )
        return first and 0 < sum(later) * 2 >= len(later) - 1

    def warnings(self, header_row: int) -> Iterator[str]:
        lengths = {line: length for line, length in self._lengths.items() if line > header_row}
        named = self._lengths.get(header_row) or (mode(lengths.values()) if lengths else 0)
        # Some programs end every row with a separator.
        usual = max(named, min(lengths.values())) if len(lengths) > 1 else named
        if longer := [
            str(line)
            for line, length in lengths.items()
            if length > (named if line in self._like_prose else usual)
        ]:
            has = f"Line {longer[0]} has" if len(longer) == 1 else f"Lines {listing(longer)} have"
            yield (
                f"{has} more cells than the {'header' if header_row else 'others'}, so some may be in the"
                " wrong column. Put quotes around text that holds the separator."
            )
        if self._swallowing:
            yield (
                f"Lines {listing(self._swallowing)} look like several rows, but a quote makes them one."
                ' If it is a stray one, remove it, or write it as "" inside a quoted cell.'
            )


def _lines(text: str) -> Iterator[str]:
    """Not a StringIO, which would copy the text at four bytes a character."""
    return (line[0] for line in _LINE.finditer(text))


def _fitness(text: str, separator: str, shape: Shape) -> tuple[int, bool, int, bool]:
    """Known names in the header, whether the rows are as wide, its width, and whether spaces follow."""
    rows = enumerate(csv.reader(_lines(text), delimiter=separator))
    top = list(islice(grid.filled(rows), grid.HEADER_WITHIN))
    if not top:
        return 0, False, 0, False
    cells, *below = (cells for _, cells in top[grid.find_header(top, shape) :])
    is_even = len(cells) > 1 and all(len(row) == len(cells) for row in below)
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)
    return shape.recognises(cells) if len(cells) > 1 else 0, is_even, grid.width(cells), spaced


def _quotes_are_regular(text: str) -> bool:
    try:
        for _ in csv.reader(_lines(text), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True
