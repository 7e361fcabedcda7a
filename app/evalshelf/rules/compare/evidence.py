"""What the paired cases say of one evaluator: how far it moved, and how surely."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evalshelf.rules.common import reshuffle, statistics
from evalshelf.rules.common.reshuffle import Cases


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


def weigh(cases: Sequence[Cases]) -> Evidence:
    """Of at least one case."""
    differences: list[float] = []
    trials = in_baseline = 0
    for before, after, difference, alike in cases:
        differences += [difference] * alike
        trials, in_baseline = trials + len(after) * alike, in_baseline + len(before) * alike
    count, delta = len(differences), math.fsum(differences) / len(differences)
    if trials == in_baseline == count:
        error, p_value = statistics.standard_error(differences), statistics.sign_flip_p(differences)
        return Evidence(count, trials, delta, error, 0.5, p_value)
    found = reshuffle.test(cases)
    return Evidence(count, trials, delta, found.standard_error, found.baseline_share, found.p_value)
