"""Excel workbooks, read as they look."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import date, time
from functools import lru_cache
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.files import Reading
from evalshelf.formats.files import archives, grid, number_formats
from evalshelf.formats.files.table import Table
from evalshelf.formats.files.workbook_survey import Survey, too_many_cells
from evalshelf.rules.common.wording import listing, plural

_KIND = "xlsx workbook"
# Reading formats makes a large object of each style, rule and link.
_MOST_EXTRAS = 300_000
_NO_FORMATS = "The sheet's formats could not be read, so numbers and dates are plain."
_FORMAT_OR_ERROR = re.compile(rb"""\snumFmtId=["'][1-9]|\st=["']e["']""")
Values = list[list[Any]]


class _Formatted(str):
    """A cell's text, while its value is on its way to `Table.unformatted`."""

    value: str


def read_workbook(data: bytes, table: Table, reading: Reading) -> None:
    table.textual = True
    try:
        data, survey, has_formats = _look_through(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sum(sheet.typ == SheetTypeEnum.WorkSheet for sheet in book.sheets_metadata) > survey.sheets:
            raise ValueError("sheets that share their cells, and so were counted once")
        sheet = _choose(book, table, reading.sheet)
        values = sheet.to_python(skip_empty_area=False) if sheet else []
    except (CalamineError, RuntimeError, ValueError, OSError):
        raise Invalid(f"The file is not a readable {_KIND}.") from None
    if not (sheet and values):
        return
    texts = list(map(_texts, values))
    if has_formats and survey.extras > _MOST_EXTRAS:
        table.warnings.append(_NO_FORMATS)
    elif has_formats:
        _apply_formats(data, sheet.name, values, texts, table)
    lines = list(grid.filled(enumerate(texts, 1)))
    _fill_merged(sheet, texts, survey, grid.header_line(lines, table.shape, reading.header_row))
    grid.read_grid(lines, table, reading.header_row)
    for row in table.rows:
        for column, cell in list(row.cells.items()) if has_formats else ():
            if isinstance(cell, _Formatted):
                table.unformatted[row.line, column], row.cells[column] = cell.value, str(cell)


def _look_through(data: bytes) -> tuple[bytes, Survey, bool]:
    """The parts that were measured, and whether any cell may have a number format or an error."""
    parts = dict(archives.members(data, _KIND, limits.BODY_BYTES))
    return archives.of(parts), Survey(parts), any(map(_FORMAT_OR_ERROR.search, parts.values()))


def _choose(book: CalamineWorkbook, table: Table, wanted: str | None) -> CalamineSheet | None:
    """The first visible sheet that has the columns, or else a table, or else anything."""
    listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    table.sheets = [sheet.name for sheet in listed]
    if wanted is not None:
        alike = (name for name in table.sheets if name.strip().casefold() == wanted.strip().casefold())
        if (name := next(alike, None)) is None:
            raise Invalid.at("sheet", f"there is no {wanted[:60]!r}. The sheets are: {listing(table.sheets)}")
        table.sheet = name
        return book.get_sheet_by_name(name)
    # Most workbooks have one sheet, which is then loaded once.
    load, ranks = lru_cache(maxsize=1)(book.get_sheet_by_name), {}
    for about in listed:
        lines = grid.filled(enumerate(map(_texts, load(about.name).to_python())))
        if top := [cells for _, cells in islice(lines, grid.HEADER_WITHIN)]:
            has_columns = any(map(table.shape.fits, top[:-1]))
            is_table = sum(grid.width(cells) > 1 for cells in top) > 1
            is_visible = about.visible == SheetVisibleEnum.Visible
            ranks[about.name] = is_visible, has_columns, has_columns or is_table
    if not ranks:
        return None
    table.sheet = name = max(ranks, key=ranks.__getitem__)
    if others := [other for other in ranks if other != name]:
        table.warnings.append(f"Read only the sheet {name!r}. Choose another to read {listing(others)}.")
    return load(name)


def _apply_formats(data: bytes, name: str, values: Values, texts: list[list[str]], table: Table) -> None:
    errors: list[str] = []
    unusual: list[str] = []
    for row, column, place, code, error in _formats(data, name, len(values), len(values[0]), table):
        value, plain = values[row][column], texts[row][column]
        if error:
            errors.append(f"{place} ({error})")
        elif isinstance(value, str | bool):
            continue
        elif (text := number_formats.shown(value, code)) is None:
            unusual.append(place)
        elif text and text != plain:
            texts[row][column] = formatted = _Formatted(text)
            formatted.value = plain
            table.count_text(len(text))
    if errors:
        table.warnings.append(
            f"{plural(len(errors), 'cell shows', 'cells show')} an error, read as empty: {listing(errors)}."
        )
    if unusual:
        table.warnings.append(
            f"The sheet may show {plural(len(unusual), 'cell')} differently, by a special or regional format."
            f" Read as a plain number or an ISO date: {listing(unusual)}."
        )


def _formats(
    data: bytes, name: str, height: int, width: int, table: Table
) -> Iterator[tuple[int, int, str, str, str | None]]:
    """Row, column, name, format and error of the cells that have either. calamine gives neither."""
    # Imported here, since it is slow to load.
    import openpyxl

    # It warns of each feature that it would lose on saving.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
            for row, cells in enumerate(book[name].iter_rows(1, height, 1, width)):
                for column, cell in enumerate(cells):
                    error = str(cell.value) if cell.data_type == "e" else None
                    if error or (cell.value is not None and cell.number_format != "General"):
                        yield row, column, cell.coordinate, cell.number_format, error
    # It has no error of its own, and refuses styles that Excel takes.
    except Exception:
        table.warnings.append(_NO_FORMATS)


def _fill_merged(sheet: CalamineSheet, texts: list[list[str]], survey: Survey, header: int) -> None:
    """Each row of a merged cell gets its text. A row with nothing of its own is only there for height."""
    ranges = sheet.merged_cell_ranges or []
    has_own, room = [any(map(str.strip, cells)) for cells in texts] if ranges else [], limits.SHEET_CELLS
    for (first, column), (last, _) in ranges:
        rows = range(first + 1, min(last + 1, len(texts)))
        if (room := room - len(rows)) < 0:
            raise too_many_cells()
        for row in rows if first >= header and column < len(texts[0]) else ():
            if has_own[row]:
                texts[row][column] = texts[first][column]
                survey.add_text(len(texts[row][column]))


def _texts(row: list[Any]) -> list[str]:
    return [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return number_formats.general(cell)
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
