"""Reads a yes-or-no prediction, and places it in the confusion matrix."""

from collections.abc import Iterable
from typing import Any

from evalshelf.contracts.cases import Case
from evalshelf.contracts.classification import Cell, Config, ConfusionMatrix, Metrics
from evalshelf.contracts.validation import clean
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.scoring.embedded_json import as_object
from evalshelf.rules.scoring.findings import Finding, verdict

_WORDS = {
    "true": True,
    "yes": True,
    "1": True,
    "1.0": True,
    "false": False,
    "no": False,
    "0": False,
    "0.0": False,
}
_CELLS: dict[tuple[bool, bool], Cell] = {
    (True, True): "tp",
    (True, False): "fp",
    (False, False): "tn",
    (False, True): "fn",
}


def classify(config: Config, case: Case | None, newest_first: Iterable[Any]) -> tuple[Cell, Finding]:
    """Takes the agent's messages. One that gave no readable prediction fails, outside the matrix."""
    if case is None:
        return "error", Finding(error="The run's revision of the set does not hold this case.")
    field, tag = config.prediction.field, config.ground_truth.tag
    last = next((found for found in map(_object, newest_first) if found is not None), None)
    if last is None or field not in last:
        reason = "No message is a JSON object." if last is None else f"The last JSON object has no {field!r}."
        return "error", verdict(False, reason)
    said = as_text(last[field]).strip()
    if (predicted := _WORDS.get(said.lower())) is None:
        return "error", verdict(
            False, f"{field} is {shorten(clean(said), 40) or 'empty'}, not true or false."
        )
    truth = _has_tag(case, tag)
    explanation = f"{field} is {said}, but the case is {'' if truth else 'not '}tagged {tag}."
    return _CELLS[predicted, truth], verdict(predicted == truth, explanation)


def warnings(config: Config, cases: Iterable[Case]) -> list[str]:
    tag = config.ground_truth.tag
    if any(_has_tag(case, tag) for case in cases):
        return []
    return [f"No case has the tag {tag!r}, so precision, recall and F1 can only be 0. Is it spelt right?"]


def metrics(matrix: ConfusionMatrix) -> Metrics:
    def ratio(part: int, whole: int) -> float:
        return part / whole if whole else 0.0

    tp, fp, tn, fn = matrix.tp, matrix.fp, matrix.tn, matrix.fn
    return Metrics(
        f1=ratio(2 * tp, 2 * tp + fp + fn),
        precision=ratio(tp, tp + fp),
        recall=ratio(tp, tp + fn),
        accuracy=ratio(tp + tn, tp + fp + tn + fn),
    )


def _has_tag(case: Case, tag: str) -> bool:
    in_reference = (_object(case.reference) or {}).get("tags")
    return tag in case.tags or tag in (in_reference if isinstance(in_reference, list) else [in_reference])


def _object(value: Any) -> dict[str, Any] | None:
    return as_object(value) if isinstance(value, str) else value if isinstance(value, dict) else None
