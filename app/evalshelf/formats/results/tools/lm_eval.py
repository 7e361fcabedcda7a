"""The samples that lm-evaluation-harness logs: a row for each document and filter."""

from typing import Any

import msgspec

from evalshelf.contracts.errors import Invalid
from evalshelf.formats.files.case_columns import names_of
from evalshelf.formats.files.table import plain
from evalshelf.formats.results import values
from evalshelf.formats.results.samples import Sample
from evalshelf.formats.results.tools.reading import Report, at, did, several, shaped
from evalshelf.rules.common.wording import as_text, listing
from evalshelf.rules.scoring.findings import Finding

_NO_METRICS = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")
_QUESTIONS = (*names_of("input"), "ctx", "goal", "sentence")


class _Row(msgspec.Struct):
    doc_id: int | str
    doc: Any = None
    target: Any = None
    arguments: Any = None
    resps: list[Any] = []
    filter: str = "none"
    # Older versions do not list them.
    metrics: list[str] | None = None


def read(document: Any) -> Report | None:
    if isinstance(at(document, "results"), dict) and at(document, "n-shot") is not None:
        raise Invalid("it holds only totals. Run with --log_samples, and take a samples_*.jsonl")
    listed = document if isinstance(document, list) else [document]
    if not (listed and isinstance(listed[0], dict) and {"doc_id", "filtered_resps"} <= listed[0].keys()):
        return None
    found: dict[int | str, list[Sample]] = {}
    of_corpus: dict[str, None] = {}
    seen: dict[tuple[int | str, str], int] = {}
    rows = shaped(list[_Row], listed)
    has_repeats = len({row.doc_id for row in rows}) < len(rows)
    for row, cells in zip(rows, listed, strict=True):
        seen[row.doc_id, row.filter] = trial = seen.get((row.doc_id, row.filter), -1) + 1
        # Older versions write a row for each filter too, but do not name it.
        if "filter" not in cells and has_repeats:
            row.filter, trial = f"filter-{trial + 1}", 0
        if trial == len(trials := found.setdefault(row.doc_id, [])):
            trials.append(_sample(row))
        for metric in row.metrics or [k for k in cells if k not in _NO_METRICS and not k.endswith("_hash")]:
            if finding := _finding(cells.get(metric)):
                trials[trial].findings[f"{metric},{row.filter}"] = finding
            else:
                of_corpus[metric] = None
    report = Report([sample for trials in found.values() for sample in trials])
    if of_corpus:
        report.warnings.append(f"Left out, since no single case has a score: {listing(list(of_corpus))}.")
    return report


def _finding(value: Any) -> Finding | None:
    """None for the parts of a figure of the whole corpus, such as BLEU's two texts."""
    if isinstance(value, list) and value and all(isinstance(one, bool) for one in value):
        # One for each instruction, as IFEval has.
        return values.decided(all(value), sum(value) / len(value))
    return None if isinstance(value, list | dict) else values.of_tool(value)


def _sample(row: _Row) -> Sample:
    listed = row.arguments.values() if isinstance(row.arguments, dict) else row.arguments
    requests = [
        list(one.values()) if isinstance(one, dict) else one
        for one in (listed if isinstance(row.arguments, dict | list) else ())
        if isinstance(one, dict | list) and one
    ]
    # The prompt changes with the template and the examples, and the document does not.
    parts = {plain(key): part for key, part in row.doc.items()} if isinstance(row.doc, dict) else {}
    asked = next((parts[name] for name in _QUESTIONS if isinstance(parts.get(name), str)), row.doc)
    output, target = row.resps[0] if row.resps else None, row.target
    while isinstance(output, list) and output:
        output = output[0]
    if chances := _chances(row.resps):
        choices = [as_text(request[-1]).strip() for request in requests]
        output = choices[chances.index(max(chances))] if len(choices) == len(chances) > 1 else None
        if len(choices) > 1 and (index := as_text(target)) in map(str, range(len(choices))):
            target = choices[int(index)]
    return Sample(str(row.doc_id), asked, several(target), did(output))


def _chances(resps: list[Any]) -> list[float]:
    """Of a multiple-choice task: the log-likelihood of each choice."""
    try:
        return [float(one[0][0]) for one in resps if isinstance(one[0], list)]
    except (TypeError, ValueError, LookupError, OverflowError):
        return []
