"""Which single cases have changed by more than chance, allowing for how many were looked at."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from evalshelf.contracts.compare import Change
from evalshelf.rules.common.statistics import benjamini_hochberg, fisher_p

# For each direction, so that both together make 5%.
LEVEL = 0.025
# One evaluator on one case, reruns included: passes and verdicts in the baseline, then in the candidate.
Outcomes = tuple[int, int, int, int]


@dataclass(frozen=True)
class Confirmation:
    tested: int
    changes: Mapping[Outcomes, Change]

    @classmethod
    def of(cls, seen: Mapping[Outcomes, int], candidates: int = 1) -> Self:
        """Each comes with how often it occurs. Only those with both passes and failures are tested."""
        tested = [key for key in seen if key[1] and key[3] and 0 < key[0] + key[2] < key[1] + key[3]]
        p_values: dict[Change, dict[Outcomes, float]] = {
            "worse": {key: fisher_p(*key) for key in tested},
            "better": {key: fisher_p(*key[2:], *key[:2]) for key in tested},
        }
        changes: dict[Outcomes, Change] = {}
        for change, of_each in p_values.items():
            occurring: Counter[float] = Counter()
            for key, p in of_each.items():
                occurring[p] += seen[key]
            largest = benjamini_hochberg(occurring, LEVEL / candidates)
            changes |= {key: change for key, p in of_each.items() if p <= largest}
        return cls(sum(seen[key] for key in tested), changes)
