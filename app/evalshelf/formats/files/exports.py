"""Writes cases and runs as files that are safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from evalshelf.contracts.cases import RARE_FIELDS, CaseField
from evalshelf.contracts.runs import Trial
from evalshelf.contracts.scores import Score
from evalshelf.formats.files.case_columns import JSON_CELLS
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.runs.counting import SOURCE_RANK

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_USAGE = ("model", "input_tokens", "output_tokens", "cost_usd")


def cases_as_jsonl(documents: Iterable[str]) -> bytes:
    # Escaped, because many line readers break at these.
    text = "".join(f"{document}\n" for document in documents)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085").encode()


def cases_as_csv(documents: Iterable[str]) -> bytes:
    """Text that would run as a formula or not survive as a cell is written as JSON, and listed as such."""
    cases = list(map(json.loads, documents))
    unused = {name for name in RARE_FIELDS if not any(name in case for case in cases)}
    fields = [name for name in get_args(CaseField) if name not in unused]
    rows = [[*fields, JSON_CELLS]]
    for case in cases:
        encoded = [
            name for name in ("id", "input", "reference") if name in case and not _is_plain(case[name])
        ]
        row = [
            json.dumps(case[name], ensure_ascii=False) if name in encoded else as_text(case.get(name) or None)
            for name in fields
        ]
        rows.append([*row, " ".join(encoded)])
    return _csv(rows)


def run_as_csv(trials: Sequence[Trial], evaluators: Sequence[str]) -> bytes:
    has_reruns = any(trial.rerun for trial in trials)
    usage = [name for name in _USAGE if any(getattr(trial, name) is not None for trial in trials)]
    rows: list[list[str]] = [
        [
            *("item_id", "input", "expected_output", "actual_output", "trace_id"),
            *(f"score_{name}" for name in evaluators),
            *("trial", "agent_error"),
            *["rerun"] * has_reruns,
            *usage,
        ]
    ]
    for trial in trials:
        ranked = sorted(trial.scores, key=lambda score: SOURCE_RANK[score.source])
        scores = {score.name: score for score in ranked}
        texts = (trial.case_id, trial.input, trial.reference, trial.output, trial.trace_id)
        cells = [_score_cell(scores.get(name)) for name in evaluators]
        rest = [str(trial.trial), _defused(trial.agent_error), *[as_text(trial.rerun)] * has_reruns]
        # A partial cost would pass for the whole, and so would its model's price of all tokens.
        withheld = ("cost_usd", "model") if trial.cost_partial else ()
        used = [None if name in withheld else getattr(trial, name) for name in usage]
        rows.append([*map(_defused, texts), *cells, *rest, *map(_defused, used)])
    return _csv(rows)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) and value == value.strip() != "" and not value.startswith(_FORMULA_STARTS)


def _score_cell(score: Score | None) -> str:
    if score is None or score.error:
        return f"error: {score.error}" if score else ""
    return _defused(score.label) if score.value is None else repr(score.value)


def _defused(value: Any) -> str:
    text = as_text(value)
    return f"'{text}" if isinstance(value, str) and text.lstrip(" \n").startswith(_FORMULA_STARTS) else text


def _csv(rows: Iterable[Sequence[str]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    # Excel needs the byte-order mark to read UTF-8, which is the default everywhere else.
    text = buffer.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
