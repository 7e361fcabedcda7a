"""What must be known of an evaluator before its scores can be read: a threshold, and a direction."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_DOWN, Context

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.scores import Scaling, Unset
from evalshelf.rules.common.wording import listing
from evalshelf.rules.scoring import names
from evalshelf.rules.scoring.passing import Scale, answers_a_question

# What verdicts rest on, as bits: a number, one outside 0 to 1, or a yes or no.
BY_NUMBER, OFF_SCALE, BY_ANSWER = 1, 2, 4
# A cosine similarity of 1.0000001 is still on the scale.
UNIT = -1e-6, 1 + 1e-6


def grounds_of(value: float | None, label: str | None, number_decides: bool) -> int:
    if number_decides and value is not None:
        return BY_NUMBER if UNIT[0] <= value <= UNIT[1] else BY_NUMBER | OFF_SCALE
    return BY_ANSWER if answers_a_question(label) else 0


def lacks_threshold(scale: Scale, grounds: int) -> bool:
    return scale.pass_threshold is None and bool(grounds & (OFF_SCALE if scale.is_within_unit else BY_NUMBER))


def doubts_direction(name: str, scale: Scale) -> bool:
    return not scale.has_direction and names.suggests_less(name)


def describe(name: str, threshold: bool, direction: bool, mean: float | None) -> list[Unset]:
    """Nothing, if neither is lacking."""
    if not (threshold or direction):
        return []
    said = []
    if threshold:
        said.append(f"{name} has numbers outside 0 to 1 and no pass threshold, so it has no pass rate.")
    if direction:
        said.append(f"The name {name} suggests that less is better, but it is read as if more were.")
    lacking = " and ".join(["threshold"] * threshold + ["direction"] * direction)
    message = " ".join([*said, f"Set its {lacking}."])
    suggested = (
        None if mean is None or not threshold else float(Context(1, ROUND_DOWN).create_decimal(repr(mean)))
    )
    found = Unset(
        name=name, threshold=threshold, direction=direction, suggested_threshold=suggested, message=message
    )
    return [found]


def overridden(scales: Mapping[str, Scale], wanted: Scaling) -> dict[str, Scale]:
    """The scales that `wanted` changes. A misspelt name must not leave one as it was."""
    changed: dict[str, Scale] = {}

    def current(given: str, field: str) -> tuple[str, Scale]:
        if (name := names.spelling(given, scales)) not in scales:
            raise Invalid.at(
                field, f"{given[:80]!r} is no evaluator. There are: {listing(list(scales)) or 'none'}"
            )
        return name, changed.get(name) or scales[name]

    for given, threshold in wanted.thresholds():
        name, scale = current(given, "threshold")
        changed[name] = replace(scale, pass_threshold=threshold)
    directions: dict[str, bool] = {}
    for field, higher in (("lower_is_better", False), ("higher_is_better", True)):
        for given in getattr(wanted, field):
            name, scale = current(given, field)
            if directions.setdefault(name, higher) != higher:
                raise Invalid(f"{name} cannot be better both when lower and when higher.")
            changed[name] = replace(scale, higher_is_better=higher, has_direction=True)
    return changed
