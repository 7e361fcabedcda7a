"""Measures a workbook before it is loaded.

A sheet is loaded as a full rectangle, with a copy of a shared text in each cell. So one far-off cell, or one
long text that many cells point to, could take all memory.
"""

import re
from collections.abc import Mapping
from xml.parsers import expat

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid, TooLarge

_SHEET_DATA = re.compile(rb"[<:]sheetData[\s/>]")
_PLACE = re.compile(r"([A-Za-z]*)([0-9]*)")
# Some programs write them, though XML has no place for them.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_ALL_SHEETS = 4 * limits.SHEET_CELLS
Attributes = dict[str, str]


class Survey:
    """Raises ValueError for a workbook that is damaged."""

    def __init__(self, parts: Mapping[str, bytes]) -> None:
        self.sheets = self.cells = self.characters = 0
        # Elements that are not rows or cells, such as styles.
        self.extras = 0
        self._lengths: list[int] = []
        if any(name.lower().endswith("workbook.bin") for name in parts):
            raise Invalid("This is a binary Excel workbook. Save it as xlsx or CSV.")
        strings = [name for name in parts if name.lower().endswith("sharedstrings.xml")]
        for name in strings:
            self._read_strings(parts[name])
        self.longest = max(self._lengths, default=0)
        if len(strings) > 1:
            raise ValueError("several lists of shared texts")
        for name, content in parts.items():
            if name in strings:
                continue
            if name.lower() == "content.xml" or _SHEET_DATA.search(content):
                self._read_sheet(content)
            elif name.endswith((".xml", ".rels")) and not re.search("pivotCache|calcChain", name):
                self.extras += content.count(b"<")

    def add_text(self, characters: int) -> None:
        self.characters += characters
        if self.characters > limits.FILE_TEXT:
            raise TooLarge(limits.TOO_MUCH_TEXT)

    def _read_strings(self, content: bytes) -> None:
        lengths, parser = self._lengths, _parser()

        def begin(tag: str, attributes: Attributes) -> None:
            if tag == "si" or tag.endswith(":si"):
                lengths.append(0)
            # Room is made for as many as it announces.
            if max(len(lengths), int(attributes.get("uniqueCount") or 0)) > limits.FILE_CELLS:
                raise TooLarge(f"The workbook has more than the limit of {limits.FILE_CELLS:,} texts.")

        def text(piece: str) -> None:
            if lengths:
                lengths[-1] += len(piece)

        parser.StartElementHandler, parser.CharacterDataHandler = begin, text
        _parse(parser, content)

    def _read_sheet(self, content: bytes) -> None:
        sheet, parser = _Sheet(self, self._lengths), _parser()
        parser.StartElementHandler, parser.EndElementHandler = sheet.begin, sheet.end
        parser.CharacterDataHandler = sheet.texts.append
        _parse(parser, content)
        sheet.close()


class _Sheet:
    """Of Excel or, in an OpenDocument file, every sheet in turn."""

    def __init__(self, survey: Survey, lengths: list[int]) -> None:
        self._survey, self._lengths = survey, lengths
        self.texts: list[str] = []
        self._row = self._column = self._height = self._width = 0
        # How many rows and columns the present ones stand for.
        self._rows = self._columns = 1
        self._is_shared = self._is_filled = False
        self._length = 0

    def begin(self, tag: str, given: Attributes) -> None:
        match tag.rpartition(":")[2]:
            case "c":
                self._begin_cell(1)
                self._is_shared = given.get("t") == "s"
                if place := _PLACE.fullmatch(given.get("r", "").replace("$", "")):
                    self._row = int(place[2] or self._row)
                    self._column = _column_of(place[1]) or self._column
            case "v" | "is" | "p":
                self._is_filled = True
            case "row":
                self._row, self._column = int(given.get("r") or self._row + 1), 0
            case "table-cell" | "covered-table-cell":
                self._begin_cell(_count(given, "table:number-columns-repeated"))
                self._is_filled = any(name.startswith("office:") for name in given)
                self._length = len(given.get("office:string-value", "")) + len(given.get("table:formula", ""))
            case "table-row":
                self._rows = _count(given, "table:number-rows-repeated")
                self._row, self._column = self._row + self._rows, 0
            case "s":
                self._length += _count(given, "text:c")
            case "t" | "f":
                pass
            case _:
                self._survey.extras += 1

    def _begin_cell(self, columns: int) -> None:
        self._columns, self._column = columns, self._column + columns
        self._is_shared, self._is_filled, self._length = False, False, 0
        self.texts.clear()

    def end(self, tag: str) -> None:
        match tag.rpartition(":")[2]:
            case "v" if self._is_shared:
                given = "".join(self.texts)
                is_known = given.isdecimal() and int(given) < len(self._lengths)
                self._length += self._lengths[int(given)] if is_known else self._survey.longest * bool(given)
                self.texts.clear()
            case "f":
                self.texts.clear()
            case "c" | "table-cell" | "covered-table-cell" if self._is_filled:
                length = self._length + sum(map(len, self.texts))
                self._survey.add_text(length * self._rows * self._columns)
                self._height, self._width = max(self._height, self._row), max(self._width, self._column)
                if self._height * self._width > limits.SHEET_CELLS:
                    raise too_many_cells()
            case "table":
                self.close()

    def close(self) -> None:
        self._survey.sheets += 1
        self._survey.cells += self._height * self._width
        self._row = self._height = self._width = 0
        if self._survey.cells > _ALL_SHEETS:
            raise TooLarge(f"The sheets span more than the limit of {_ALL_SHEETS:,} cells.")


def too_many_cells() -> TooLarge:
    return TooLarge(f"A sheet spans more than the limit of {limits.SHEET_CELLS:,} cells.")


def _count(given: Attributes, name: str) -> int:
    return max(1, int(given.get(name) or 1))


def _column_of(letters: str) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = 26 * number + ord(letter) - 64
    return number


def _parser() -> "expat.XMLParserType":
    def refuse(*_: object) -> None:
        raise ValueError("a document type, whose entities could repeat a text")

    # Each byte is then one character, whatever the part's own encoding.
    parser = expat.ParserCreate("iso-8859-1")
    parser.buffer_text, parser.StartDoctypeDeclHandler = True, refuse
    return parser


def _parse(parser: "expat.XMLParserType", content: bytes) -> None:
    try:
        parser.Parse(content.translate(None, _CONTROLS).removeprefix(b"\xef\xbb\xbf").lstrip(), True)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from None
