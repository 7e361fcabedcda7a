"""Makes xlsx files."""

import io
from typing import NamedTuple

import openpyxl


class Shown(NamedTuple):
    value: object
    format: str


def workbook(*rows, edit=lambda book: None):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for line, row in enumerate(rows, 1):
        for column, given in enumerate(row, 1):
            cell = book.active.cell(line, column)
            cell.value, cell.number_format = given if isinstance(given, Shown) else (given, "General")
    edit(book)
    book.save(buffer)
    return buffer.getvalue()
