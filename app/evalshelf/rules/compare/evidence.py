"""What the paired cases say of one evaluator: how far it moved, and how surely."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from evalshelf.rules.common import reshuffle, statistics
from evalshelf.rules.common.reshuffle import Values


class Evidence(NamedTuple):
    cases: int
    # The candidate's.
    trials: int
    delta: float
    # None for one case of one trial.
    standard_error: float | None
    # The part of the error's square that more trials in the candidate would not shrink.
    baseline_share: float
    p_value: float


def weigh(cases: Counter[Values]) -> Evidence:
    """Of at least one case."""
    differences = _differences(cases)
    trials = sum(len(after) * alike for (_, after), alike in cases.items())
    count, delta = len(differences), math.fsum(differences) / len(differences)
    if trials == count and all(len(before) == 1 for before, _ in cases):
        error, p_value = statistics.standard_error(differences), statistics.sign_flip_p(differences)
        return Evidence(count, trials, delta, error, 0.5, p_value)
    found = reshuffle.test(cases)
    return Evidence(count, trials, delta, found.standard_error, found.baseline_share, found.p_value)


def _differences(cases: Mapping[Values, int]) -> list[float]:
    differences = []
    for (before, after), alike in cases.items():
        differences += [math.fsum(after) / len(after) - math.fsum(before) / len(before)] * alike
    return differences
