"""The totals that people put under their results."""

import math
import re
from statistics import median

from evalshelf.formats.files.table import Row, Table
from evalshelf.formats.results import values
from evalshelf.rules.common.wording import as_text

_TITLE = re.compile(
    r"(?i)((overall|grand) )?(average|avg|mean|median|totals?|sum|std(ev)?|overall|accuracy|\w+ rate)"
    r"( \w+)?\W*"
)
_MOST = 6


def drop(table: Table) -> list[str]:
    """Returns their lines. A case may be named `sum` too, so the title alone is not enough."""
    end = len(table.rows)
    while table.textual and end > max(1, len(table.rows) - _MOST) and _has_title(table.rows[end - 1]):
        end -= 1
    while end < len(table.rows) and not _sums_up(table.rows[end], table.rows[:end]):
        end += 1
    lines = [str(row.line) for row in table.rows[end:]]
    del table.rows[end:]
    return lines


def _has_title(row: Row) -> bool:
    title, *figures = [*row.cells.values()] or [""]
    return bool(_TITLE.fullmatch(as_text(title).strip())) and all(map(values.said, figures))


def _sums_up(row: Row, above: list[Row]) -> bool:
    """It lacks a cell that every case has, or has a figure that is made of theirs."""
    if set.intersection(*(set(one.cells) for one in above)) - row.cells.keys():
        return True
    for column, cell in list(row.cells.items())[1:]:
        given, *each = (values.said(one) for one in (cell, *(one.cells.get(column) for one in above)))
        numbers = [one.score for one in each if one and one.score is not None]
        if given and given.score is not None and len(numbers) > 1 and given.score not in numbers:
            made = sum(numbers) / len(numbers), sum(numbers), median(numbers)
            if any(math.isclose(given.score, figure, rel_tol=0.02, abs_tol=0.005) for figure in made):
                return True
    return False
