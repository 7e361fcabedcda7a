"""Finds the header in a grid of text cells, and names the cells under it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid
from evalshelf.formats.files.table import Shape, Table, plain, too_many_columns
from evalshelf.rules.common.wording import plural, shorten

NumberedRow = tuple[int, list[str]]
HEADER_WITHIN = 20
_QUOTE_IT = "Put quotes around text that holds the separator"


def filled(lines: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    return (line for line in lines if any(map(str.strip, line[1])))


def width(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_header(top: Sequence[NumberedRow], shape: Shape) -> int:
    """The first row if it reads as a header; else the row with most known names; else the first wide one."""
    known = [shape.recognises(cells) for _, cells in top]
    widths = [width(cells) for _, cells in top]
    if known[0] and widths[0] > 1:
        # Unless it only groups the columns that the next row names.
        is_grouping = len(top) > 2 and known[1] >= max(2, known[0]) and widths[1] > widths[0]
        return int(is_grouping)
    best = known.index(max(known))
    # One known word under a row that is just as wide is more likely data than a header.
    if known[best] > 1 or (
        known[best] and (widths[best] == 1 or widths[best] > max(widths[:best], default=0))
    ):
        return best
    if widths[0] > 1 or widths[1:].count(1) * 2 >= len(widths) - 1:
        return 0
    return next(n for n, cells in enumerate(widths) if cells > 1)


def header_line(lines: Sequence[NumberedRow], shape: Shape, chosen: int | None) -> int:
    if chosen is not None or not lines:
        return chosen or 0
    return lines[find_header(lines[:HEADER_WITHIN], shape)][0]


def read_grid(lines: Iterable[NumberedRow], table: Table, header_row: int | None = None) -> None:
    """With 0 for `header_row`, every line is data."""
    rows = filled(lines)
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        return
    # Before the search for a header, which would look at every cell.
    if any(map(str.strip, islice(top[0][1], limits.FILE_COLUMNS, None))):
        raise too_many_columns()
    table.header_row = header_line(top, table.shape, header_row)
    if not table.header_row:
        return _read_headless(chain(top, rows), table)
    rows = chain(top, rows)
    named = _skip_to_header(rows, table)
    header = _name_columns(named, table)
    advice = "Name its column, or choose the header row" if table.sheet else _QUOTE_IT
    for line, cells in rows:
        if extra := next((cell for cell in cells[len(header) :] if cell.strip()), None):
            table.problem(
                line,
                f"has an extra cell, {shorten(extra, 60)!r}, beyond the header's"
                f" {plural(len(header), 'column')}. {advice}",
            )
        elif cells == named[1] and len(header) > 1:
            table.warnings.append(f"Skipped line {line}, which repeats the header.")
        else:
            table.add(line, {name: cell for name, cell in zip(header, cells, strict=False) if cell.strip()})
    _drop_unnamed(named[1], table)


def _skip_to_header(rows: Iterator[NumberedRow], table: Table) -> NumberedRow:
    for skipped, (line, cells) in enumerate(rows):
        if line == table.header_row:
            if skipped:
                table.warnings.append(f"Skipped {plural(skipped, 'line')} above the header on line {line}.")
            return line, cells
        if line > (table.header_row or 0):
            break
    raise Invalid.at("header_row", f"no row starts on line {table.header_row}")


def _read_headless(rows: Iterable[NumberedRow], table: Table) -> None:
    used: set[int] = set()
    for line, cells in rows:
        used.update(numbers := [n for n, cell in enumerate(cells, 1) if cell.strip()])
        if numbers[-1] > limits.FILE_COLUMNS:
            raise too_many_columns()
        table.add(line, {f"column {n}": cells[n - 1] for n in numbers})
    table.columns = [f"column {n}" for n in sorted(used)]


def _name_columns(header: NumberedRow, table: Table) -> list[str]:
    line, cells = header
    last = max(n for n, cell in enumerate(cells, 1) if cell.strip())
    if last > limits.FILE_COLUMNS:
        raise too_many_columns()
    table.columns = [cell.strip() or f"column {n}" for n, cell in enumerate(cells[:last], 1)]
    seen = set()
    for name in table.columns:
        key = plain(name) if plain(name) in table.shape.known else name
        if key in seen:
            table.problem(line, "is the name of two columns", name)
        seen.add(key)
    return list(table.columns)


def _drop_unnamed(header: Sequence[str], table: Table) -> None:
    """A margin of empty cells, or the row counter that pandas writes, is not data."""
    for name, cell in zip(list(table.columns), header, strict=False):
        if cell.strip():
            continue
        values = [row.cells.get(name) for row in table.rows]
        if not any(values) or values == [str(n) for n in range(len(values))]:
            table.columns.remove(name)
            for row in table.rows:
                row.cells.pop(name, None)
