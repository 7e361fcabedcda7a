"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid, TooLarge
from evalshelf.formats.files import grid
from evalshelf.formats.files.table import Table

MAX_CELLS = 5_000_000
_CELL_WITH_CONTENT = re.compile(rb"""\sr=["']([A-Za-z]{1,3})(\d{1,9})["'][^<>/]*>""")


def read_workbook(data: bytes, table: Table) -> None:
    """Reads the first sheet that has the columns, or else the first with anything in it."""
    table.textual = True
    try:
        _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {name: lines for name in book.sheet_names if (lines := _lines(book, name))}
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        raise Invalid("The file is not a readable xlsx workbook.") from None
    fitting = [
        n for n, lines in sheets.items() if any(table.shape.fits(c) for _, c in lines[: grid.HEADER_WITHIN])
    ]
    for name in islice(fitting or sheets, 1):
        if len(sheets) > 1:
            table.warnings.append(f"Read only the sheet {name!r}, of {len(sheets)}.")
        grid.read_grid(sheets[name], table)


def _check_size(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.BODY_BYTES:
            raise TooLarge(f"Unpacked, the workbook is over the limit of {limits.BODY_BYTES // 2**20} MiB.")
        for member in archive.infolist():
            cells = _CELL_WITH_CONTENT.findall(archive.read(member))
            letters = max((column.upper() for column, _ in cells), key=lambda c: (len(c), c), default=b"")
            columns = sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters)))
            if columns * max((int(row) for _, row in cells), default=0) > MAX_CELLS:
                raise TooLarge(f"A sheet spans more than the limit of {MAX_CELLS:,} cells.")


def _lines(book: CalamineWorkbook, name: str) -> list[grid.NumberedRow]:
    rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    return list(grid.filled((n, [_text(cell) for cell in row]) for n, row in enumerate(rows, 1)))


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, datetime | date | time) else str(cell)
