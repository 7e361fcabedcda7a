"""Tells the columns of a wide table that are metrics from prose, ids and row numbers."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from evalshelf.formats.files import cells, paths
from evalshelf.formats.files.table import Table, plain
from evalshelf.formats.results import values
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.scoring.names import words_of

_COUNTS_SOMETHING_ELSE = re.compile(
    r"\b(latency|duration|elapsed|tokens|token (count|usage)|cost|usd|(?<!on )time|ms|secs?|seconds|timestamp"
    r"|threshold|temperature|top [pk]|seed|version|price)"
    r"( (in )?(s|ms|sec|seconds|usd|used|total)| per \w+)?$"
    r"|^tokens\b|\b(llm|tool) calls$"
)
_ABOUT_THE_ROW = re.compile(r"(is )?(bookmarked|public|root|cached|archived|reviewed|flaky)")
# Seconds since 1970, from 2001 on.
_A_MOMENT = 1e9
# Only with whole numbers: a readability index is a metric.
_NAMES_A_ROW = re.compile(
    r"(^|\b)(id|ids|idx|index|uuid|key|hash|nr|number|row|line|order|turn|position|date|year|at|ts)$"
    r"|^(no|num|n|i|sl no|s no|sno|unnamed \d+|level \d+)?$|^\w*[^aeioulr\W]id$"
)
_OF_THE_CASE = re.compile(
    r"(metadata|meta|config|params|parameters|doc|item|inputs?|vars|usage|\w*kwargs)\.", re.I
)
_WRAPPING = re.compile(r"^(scores?|metrics|results?|evals|evaluations?|feedback)\.|\.(score|value)$", re.I)
_REASONS = ("reason", "reasoning", "explanation", "rationale", "justification", "comment", "feedback")
# A judge that fails now and then leaves a word among the numbers.
_READABLE_SHARE = 0.6


def is_metric(table: Table, column: str, given: Sequence[Any] | None = None) -> bool:
    cells_of = [
        cell for cell in (table.values(column) if given is None else given) if not cells.is_nothing(cell)
    ]
    found = [one for cell in cells_of[:1000] if (one := values.said(_unambiguous(cell)))]
    if not found or len(found) < _READABLE_SHARE * len(cells_of[:1000]) or _OF_THE_CASE.match(column):
        return False
    numbers = [one.score for one in found if one.label is None and one.score is not None]
    words, is_whole = words_of(column), all(number % 1 == 0 for number in numbers)
    if not numbers:
        # That a row ran says nothing of its answer.
        used = {as_text(cell).strip().lower() for cell in cells_of}
        has_run = words.endswith(("status", "state")) and used <= {"success", "ok", "error"}
        return not (has_run or _ABOUT_THE_ROW.fullmatch(words))
    is_unnamed = table.header_row is not None and re.fullmatch(r"column \d+", column)
    is_first = table.columns[:1] == [column]
    steps = {after - before for before, after in pairwise(numbers)}
    counts_rows = (
        is_whole
        and len(numbers) > (1 if is_first and is_unnamed else 2 if is_first else 5)
        and min(steps) > 0
        and (steps == {1} or len(numbers) > 5 or bool(is_unnamed))
    )
    return not (
        counts_rows
        or min(numbers) > _A_MOMENT
        or _COUNTS_SOMETHING_ELSE.search(words)
        or (is_whole and _NAMES_A_ROW.search(words))
    )


def _unambiguous(cell: Any) -> Any:
    """`1,234` is a number, whichever it is."""
    return cell.replace(",", ".") if isinstance(cell, str) and cells.is_ambiguous(cell) else cell


def nested(table: Table, columns: Sequence[str]) -> dict[str, list[Any]]:
    """The values inside these columns' objects, by path. A list of named scores counts as such an object."""
    found: dict[str, list[Any]] = {}
    for row in table.rows:
        for column in columns:
            if (cell := row.cells.get(column)) is None or (type(cell) is str and cell[:1] not in "{["):
                continue
            cell = cells.object_or_list(cell)
            if isinstance(cell, list) and cell and all(_is_named_score(one) for one in cell):
                cell = {one["name"]: {k: v for k, v in one.items() if k != "name"} for one in cell}
            if isinstance(cell, dict):
                row.cells[column] = cell
                for path, value in paths.inside(column, cell):
                    if (
                        value is not None
                        and not isinstance(value, dict)
                        and (path in found or len(found) < 200)
                    ):
                        found.setdefault(path, []).append(value)
    return found


def _is_named_score(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and isinstance(item.get("name"), str)
        and bool(item.keys() & {"score", "value"})
    )


def name_of(column: str) -> str:
    return _WRAPPING.sub("", column) or column


def reason_for(column: str, among: dict[str, str]) -> str | None:
    """`among` has columns by their plain names."""
    stems = plain(column), re.sub("(score|value)$", "", plain(column))
    return next(
        (among[stem + word] for stem in stems for word in _REASONS if stem and stem + word in among), None
    )
