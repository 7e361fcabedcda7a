"""How much worse the candidate could be, and how many more trials would tell."""

import math
from collections.abc import Collection
from typing import NamedTuple

from evalshelf.contracts.compare import MoreTrials
from evalshelf.rules.common.statistics import EPSILON
from evalshelf.rules.compare.evidence import Evidence
from evalshelf.rules.scoring.passing import Scale
from evalshelf.rules.scoring.unset import UNIT

# More than the 1.645 of a single one-sided look, since a run until clear looks after every round.
Z_MARGIN = 2.2
# Where the baseline's noise fills more than this of what is allowed, the candidate's trials alone are slow.
_BASELINE_LIMITS = 0.8


def width(scale: Scale, seen: Collection[float]) -> float:
    """Of the evaluator's scale: its config's, else 0 to 1, else the range seen."""
    if not seen:
        return 1.0
    low, high = min(seen), max(seen)
    if UNIT[0] <= low and high <= UNIT[1]:
        low, high = 0.0, 1.0
    low = low if scale.min_value is None else scale.min_value
    high = high if scale.max_value is None else scale.max_value
    return high - low if high - low > EPSILON else 1.0


class Bound(NamedTuple):
    """On a scale from 0 (bad) to 1."""

    margin: float
    gain: float
    error: float
    evidence: Evidence

    @property
    def worst_drop(self) -> float:
        # The floor keeps a few lucky trials from passing for proof.
        return Z_MARGIN * max(self.error, math.sqrt(self.margin / self.evidence.trials)) - self.gain

    def more_trials(self, can_be_worse: bool) -> MoreTrials | None:
        """To come within the margin or to show the drop, whichever is nearer, if the gain stays as it is."""
        shows_drop = can_be_worse and self.gain < -self.margin / 2
        if (room := (-self.gain if shows_drop else self.margin + self.gain) / Z_MARGIN) < EPSILON:
            return None
        noise, share = (self.error / room) ** 2, self.evidence.baseline_share
        floor = 0 if shows_drop else self.margin / room**2 / self.evidence.trials
        in_both = noise * share > _BASELINE_LIMITS
        times = max(floor, noise if in_both else noise * (1 - share) / (1 - noise * share))
        each = math.ceil((times - 1) * self.evidence.trials / self.evidence.cases)
        return MoreTrials(each_case=max(1, each), baseline_too=in_both)
