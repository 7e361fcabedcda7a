"""Makes xlsx files."""

import io
import zipfile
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


def with_parts(data, **parts):
    """With the XML of its `sheet` or of its shared `strings` replaced."""
    names = {"sheet": "xl/worksheets/sheet1.xml", "strings": "xl/sharedStrings.xml"}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    return zipped(held | {names[part]: content for part, content in parts.items()})


def zipped(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def opendocument(rows):
    """`rows` is the XML of its one sheet's."""
    names = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    sheet = f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    body = f"<office:body>{sheet}</office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {names}>{body}</office:document-content>",
        }
    )


def opendocument_row(text, times=1):
    cell = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
    return f'<table:table-row table:number-rows-repeated="{times}">{cell}</table:table-row>'
