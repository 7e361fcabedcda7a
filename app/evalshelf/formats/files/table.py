"""Rows with named cells: what every file format is read into."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Detail, Invalid, TooLarge
from evalshelf.contracts.files import HowRead
from evalshelf.contracts.validation import clean


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    known_storable: bool = False


@dataclass(frozen=True)
class Shape:
    """What kind of file is expected, so that a header can be told from a title."""

    known: frozenset[str]
    required: frozenset[str]
    max_rows: int
    too_many: str

    def recognises(self, names: Iterable[str]) -> int:
        return len({plain(name) for name in names if len(name) < 100} & self.known)

    def fits(self, names: Iterable[str]) -> bool:
        return any(plain(name) in self.required for name in names)


@dataclass
class Table:
    shape: Shape
    # True for CSV and spreadsheets, where every cell is text and an empty one is left out.
    textual: bool = False
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    problems: list[Detail] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The object that wraps the rows, in JSON and YAML.
    wrapper: dict[str, Any] = field(default_factory=dict)
    # By line and column, the value of each cell that a sheet shows in a format, such as 0.15 for 15%.
    unformatted: dict[tuple[int, str], str] = field(default_factory=dict)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    header_row: int | None = None
    encoding: str | None = None
    _cells: int = 0
    _characters: int = 0
    _first_spellings: set[str] = field(default_factory=set)
    _spellings: dict[str, str] = field(default_factory=dict)

    def add(self, line: int, cells: dict[str, Any], known_storable: bool = False) -> None:
        if len(self.rows) >= self.shape.max_rows:
            raise Invalid(self.shape.too_many)
        self.rows.append(Row(line, cells, known_storable))
        self._cells += len(cells)
        if self._cells > limits.FILE_CELLS:
            raise TooLarge(f"The file has more than the limit of {limits.FILE_CELLS:,} filled cells.")
        # A column's name is written once, but may be stored with every row.
        self.count_text(sum(map(len, cells)))

    def count_text(self, characters: int) -> None:
        """Of what the file does not spell out itself."""
        self._characters += characters
        if self._characters > limits.FILE_TEXT:
            raise TooLarge(limits.TOO_MUCH_TEXT)

    def add_object(self, line: int, value: Any, known_storable: bool = False) -> None:
        """`Input` on one line and `input` on the next are one column."""
        if not isinstance(value, dict):
            self.problem(line, 'must be an object, such as {"input": "…"}')
            return
        is_as_before = value.keys() <= self._first_spellings
        cells = value if is_as_before else {self._column(key): cell for key, cell in value.items()}
        if len(cells) < len(value):
            self.problem(line, "has two keys that differ only in letter case or spacing")
        else:
            self.add(line, cells, known_storable)

    def emptied(self) -> "Table":
        """For the same file's rows in another form."""
        return replace(
            self, columns=[], rows=[], _cells=0, _characters=0, _first_spellings=set(), _spellings={}
        )

    def values(self, column: str) -> list[Any]:
        return [value for row in self.rows if (value := row.cells.get(column)) is not None]

    def how_read(self, paths: Iterable[str] = ()) -> HowRead:
        return HowRead(
            columns=[clean(column) for column in dict.fromkeys([*self.columns, *paths])],
            sheet=self.sheet,
            sheets=self.sheets,
            header_row=self.header_row,
            encoding=self.encoding,
        )

    def columns_found(self) -> str:
        found = f"The columns found are: {', '.join(column[:60] for column in self.columns[:50])}."
        return clean(" ".join([found, *self.doubts_of_header()]))

    def doubts_of_header(self) -> list[str]:
        if not self.header_row or self.shape.recognises(self.columns):
            return []
        return [
            f"Line {self.header_row} was taken as the header, though it has none of the usual names. If it is"
            " not, choose the header row: 0 for none."
        ]

    def problem(self, line: int, message: str, column: str | None = None) -> None:
        self.report([Detail(line=line, field=column and clean(column), message=clean(message))])

    def report(self, details: Iterable[Detail]) -> None:
        self.problems += details
        if len(self.problems) > self.shape.max_rows:
            self.check()

    def check(self) -> None:
        if self.problems:
            raise Invalid.listing(sorted(self.problems, key=lambda detail: detail.line or 0))

    def _column(self, key: str) -> str:
        name = plain(key) if plain(key) in self.shape.known else key
        if name not in self._spellings:
            if len(self.columns) >= limits.FILE_COLUMNS:
                raise too_many_columns()
            self._spellings[name] = key
            self._first_spellings.add(key)
            self.columns.append(key)
        return self._spellings[name]


def too_many_columns() -> Invalid:
    return Invalid(f"The file has more than the limit of {limits.FILE_COLUMNS:,} columns.")
