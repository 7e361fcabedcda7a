"""Writes cases and runs as files that are safe to open in a spreadsheet, a piece at a time."""

import codecs
import csv
import io
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from evalshelf.contracts.cases import RARE_FIELDS, Case, CaseField
from evalshelf.formats.files.case_columns import JSON_CELLS
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.runs.counting import SOURCE_RANK

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_USAGE = ("model", "input_tokens", "output_tokens", "cost_usd")
Write = Callable[[bytes], None]


class Sheet:
    def __init__(self, write: Write) -> None:
        self._write = write
        # Excel needs the byte-order mark to read UTF-8, which is the default everywhere else.
        self.mark = b""

    def add(self, rows: Iterable[Sequence[str]]) -> None:
        buffer = io.StringIO()
        writer = csv.writer(buffer)
        for row in rows:
            writer.writerow(row)
            if not (text := buffer.getvalue()).isascii():
                self.mark = codecs.BOM_UTF8
            self._write(text.encode())
            buffer.seek(0)
            buffer.truncate()


def write_jsonl(documents: Iterable[str], write: Write) -> None:
    for text in documents:
        # Escaped, because many line readers break at these.
        write(
            f"{text}\n".replace("\u2028", "\\u2028")
            .replace("\u2029", "\\u2029")
            .replace("\x85", "\\u0085")
            .encode()
        )


def write_cases(documents: Sequence[str], sheet: Sheet) -> None:
    """Text that would run as a formula or not survive as a cell is written as JSON, and listed as such."""
    unused = set(RARE_FIELDS).difference(
        *(json.loads(document).keys() & RARE_FIELDS for document in documents)
    )
    fields = [name for name in get_args(CaseField) if name not in unused]

    def row(case: dict[str, Any]) -> list[str]:
        encoded = [
            name for name in ("id", "input", "reference") if name in case and not _is_plain(case[name])
        ]
        cells = [
            json.dumps(case[name], ensure_ascii=False) if name in encoded else as_text(case.get(name) or None)
            for name in fields
        ]
        return [*cells, " ".join(encoded)]

    sheet.add([[*fields, JSON_CELLS]])
    sheet.add(map(row, map(json.loads, documents)))


class Answer(NamedTuple):
    case_id: str
    trial: int
    output: Any
    trace_id: str | None
    agent_error: str | None
    rerun: bool
    # The fields of a `Metered`.
    used: Mapping[str, Any]


class RunSheet(Sheet):
    """A row for each trial."""

    def __init__(
        self, write: Write, evaluators: Sequence[str], has_reruns: bool, used: Mapping[str, Any]
    ) -> None:
        """`used` is of the whole run."""
        super().__init__(write)
        self._evaluators, self._has_reruns = evaluators, has_reruns
        self._usage = [name for name in _USAGE if used.get(name) is not None]
        texts = "item_id", "input", "expected_output", "actual_output", "trace_id"
        scores = (f"score_{name}" for name in evaluators)
        self.add([[*texts, *scores, "trial", "agent_error", *["rerun"] * has_reruns, *self._usage]])

    def add_trials(
        self, answers: Iterable[Answer], cases: Mapping[str, Case], scores: Iterable[Sequence[Any]]
    ) -> None:
        """Each score is its case, trial, name, source, value, label and error."""
        cells: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
        for case_id, trial, name, _, value, label, error in sorted(scores, key=lambda s: SOURCE_RANK[s[3]]):
            cell = f"error: {error}" if error else _defused(label) if value is None else repr(value)
            cells[case_id, trial][name] = cell
        self.add(self._row(one, cases.get(one.case_id), cells[one.case_id, one.trial]) for one in answers)

    def _row(self, one: Answer, case: Case | None, cells: Mapping[str, str]) -> list[str]:
        texts = one.case_id, case and case.input, case and case.reference, one.output, one.trace_id
        rest = str(one.trial), _defused(one.agent_error), *[as_text(one.rerun)] * self._has_reruns
        # A partial cost would pass for the whole, and so would its model's price of all tokens.
        withheld = ("cost_usd", "model") if one.used.get("cost_partial") else ()
        used = [None if name in withheld else one.used.get(name) for name in self._usage]
        scores = [cells.get(name, "") for name in self._evaluators]
        return [*map(_defused, texts), *scores, *rest, *map(_defused, used)]


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) and value == value.strip() != "" and not value.startswith(_FORMULA_STARTS)


def _defused(value: Any) -> str:
    text = as_text(value)
    return f"'{text}" if isinstance(value, str) and text.lstrip(" \n").startswith(_FORMULA_STARTS) else text
