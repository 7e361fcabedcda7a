"""The columns of a results file that say what a trial used and cost."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.validation import unstorable
from evalshelf.formats.files import cells
from evalshelf.formats.files.table import Row
from evalshelf.rules.common.wording import as_text, brief, plural
from evalshelf.rules.costs.reported import read_usage

# Best first.
NAMES = {
    "model": "model modelname",
    "input_tokens": "inputtokens prompttokens tokensin",
    "output_tokens": "outputtokens completiontokens tokensout",
    "cached_tokens": "cachedtokens cachereadtokens cachedinputtokens",
    "cache_write_tokens": "cachewritetokens",
    "cached_beside": "cachereadinputtokens",
    "written_beside": "cachecreationinputtokens",
    "cost_usd": "costusd totalcostusd cost totalcost",
    "usage": "usage",
}
# A count has no decimals, so this is not in doubt.
_GROUPED_COUNT = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")


class UsageColumns:
    """Other harnesses use these names for other things, so a cell that does not fit is only warned of."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        """From field to column."""
        self._mapping = mapping
        self._unread: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._of_trial: dict[tuple[str, str], Any] = {}
        self._differing: set[str] = set()

    def read(self, row: Row, trial: str) -> dict[str, Any]:
        """`trial` is the same for the rows of one."""
        fields = {}
        for field, column in self._mapping.items():
            if (cell := row.cells.get(column)) is None or cells.is_nothing(cell):
                continue
            try:
                fields[field] = value = (_READERS.get(field) or _count)(cell)
            except ValueError:
                self._unread[column] += 1
                self._first.setdefault(column, f"{brief(cell)!r} on line {row.line}")
                continue
            if self._of_trial.setdefault((trial, field), value) != value:
                self._differing.add(column)
        # Anthropic's names, for tokens that its count of the input leaves out.
        for name, field in (("cached_beside", "cached_tokens"), ("written_beside", "cache_write_tokens")):
            if (count := fields.pop(name, None)) and field not in fields:
                fields[field] = count
                fields["input_tokens"] = min(limits.TOKENS, fields.get("input_tokens", 0) + count)
        return fields

    def warnings(self) -> Iterator[str]:
        for column, count in self._unread.items():
            yield f"{plural(count, 'cell')} under {column} could not be read, such as {self._first[column]}."
        for column in sorted(self._differing):
            yield f"The rows of one trial differ under {column}, and only the last one counts."


def _model(cell: Any) -> str:
    if isinstance(cell, dict | list) or len(name := as_text(cell).strip()) > 255:
        raise ValueError
    return name


def _count(cell: Any) -> int:
    if isinstance(cell, str) and _GROUPED_COUNT.fullmatch(cell.strip()):
        cell = re.sub(r"\D", "", cell)
    if (count := _within(cell, limits.TOKENS)) % 1:
        raise ValueError
    return int(count)


def _dollars(cell: Any) -> float:
    if isinstance(cell, str):
        cell = re.sub(r"(?i)usd|(?:us)?\$", "", cell).strip()
    return _within(cell, limits.DOLLARS)


def _within(cell: Any, most: float) -> float:
    if isinstance(cell, bool | dict | list) or not 0 <= (value := cells.number(cell)) <= most:
        raise ValueError
    return float(value)


def _usage(cell: Any) -> Any:
    given = cells.structure(cell) if isinstance(cell, str) else cell
    calls = given if isinstance(given, list) else [given]
    if not all(isinstance(call, dict) for call in calls) or unstorable([given]):
        raise ValueError
    if any(calls) and not read_usage({"usage": given}):
        raise ValueError
    return given


_READERS: dict[str, Callable[[Any], Any]] = {"model": _model, "cost_usd": _dollars, "usage": _usage}
