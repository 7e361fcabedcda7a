"""The pass rule: what one score says."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evalshelf.contracts.scores import Score

# These say whether something is so, not whether that is good.
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}
_LABELS = {
    **dict.fromkeys(["pass", "passed", "correct", "safe"], True),
    **dict.fromkeys(["fail", "failed", "incorrect", "unsafe"], False),
    **_ANSWERS,
}
DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Scale:
    pass_threshold: float | None = None
    higher_is_better: bool = True
    min_value: float | None = None
    max_value: float | None = None
    # False while higher is better only by default.
    has_direction: bool = False

    @property
    def threshold(self) -> float:
        return DEFAULT_THRESHOLD if self.pass_threshold is None else self.pass_threshold

    @property
    def is_within_unit(self) -> bool:
        return all(0 <= (end or 0) <= 1 for end in (self.min_value, self.pass_threshold, self.max_value))

    def passes(self, value: Any) -> Any:
        """Takes a number or an SQL column, so that recomputing stored verdicts uses this rule too."""
        return value >= self.threshold if self.higher_is_better else value <= self.threshold

    def worst(self, seen: Iterable[float]) -> float:
        """The value of a crashed trial: the scale's bad end, and never better than a real score."""
        if self.higher_is_better:
            return min(0.0 if self.min_value is None else self.min_value, self.threshold, *seen)
        return max(1.0 if self.max_value is None else self.max_value, self.threshold, *seen)


DEFAULT_SCALE = Scale()


def label_verdict(label: str | None) -> bool | None:
    return _LABELS.get(label.strip().lower()) if label else None


def answers_a_question(label: str | None) -> bool:
    return label is not None and label.strip().lower() in _ANSWERS


def number_decides(value: float | None, label: str | None, error: str | None) -> bool:
    return error is None and value is not None and label_verdict(label) is None


def verdict(value: float | None, label: str | None, error: str | None, scale: Scale) -> bool | None:
    """Pass, fail, or None for an evaluator error or a score that says neither."""
    if number_decides(value, label, error):
        return bool(scale.passes(value))
    if error is not None:
        return None
    said = label_verdict(label)
    return said if scale.higher_is_better or not answers_a_question(label) else not said


def decide(scores: Iterable[Score], scales: Mapping[str, Scale], unrated: Collection[str]) -> None:
    """Sets their verdicts."""
    for score in scores:
        said = score.value, score.label, score.error
        is_open = score.name in unrated and number_decides(*said)
        score.passed = None if is_open else verdict(*said, scales.get(score.name, DEFAULT_SCALE))
