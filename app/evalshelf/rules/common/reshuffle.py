"""The randomisation test for cases with repeated trials: each case's trials are dealt out anew to two runs.

The law of the summed differences is built up case by case, the largest steps first. It is exact while its
values are few. Beyond that, close values merge into a lump that keeps their mean and variance, and the cases
that are left at the end, being many or small, add a skewed normal law.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple

import msgspec

from evalshelf.rules.common.statistics import EPSILON, log_comb, rounded

# A case's values in the baseline and in the candidate, their means' difference, and how many are so.
Cases = tuple[tuple[float, ...], tuple[float, ...], float, int]
# Mean, chance and variance. Without variance it is one exact value.
_Lump = tuple[float, float, float]

# With a deviation of this many steps, neither single steps nor their lattice show in a sum.
_SMOOTH = 20
# Products of two lumps for one test: some 50 ms.
_WORK = 150_000
_FEWEST_LUMPS = 200
_FEWEST_DEALS, _MOST_DEALS = 48, 1_000
_NEGLIGIBLE = 1e-14


class _Case(msgspec.Struct, gc=False):
    # The most that swapping two trials changes the difference by.
    step: float
    variance: float
    third_cumulant: float
    # Its values, in order.
    pool: list[float]
    in_candidate: int


class Reshuffled(NamedTuple):
    p_value: float
    standard_error: float
    # The part of the error's square that more trials in the candidate would not shrink.
    baseline_share: float


def test(cases: Sequence[Cases]) -> Reshuffled:
    """Two-sided."""
    varied, differences, of_baseline = [], [], []
    for before, after, difference, alike in cases:
        pool, b, c = sorted(before + after), len(before), len(after)
        if (span := pool[-1] - pool[0]) > EPSILON:
            n, weight, third = b + c, 1 / b + 1 / c, 0.0
            mean = math.fsum(pool) / n
            spread = math.dist(pool, (mean,) * n) ** 2 / (n - 1)
            if b != c:
                third = weight**2 * (b - c) / (n - 1) / (n - 2) * sum([(x - mean) ** 3 for x in pool])
            varied += [_Case(span * weight, spread * weight, third, pool, c)] * alike
            differences.append(difference * alike)
            of_baseline.append(spread / b * alike)
    if not varied:
        return Reshuffled(1.0, 0.0, 0.0)
    variance = math.fsum([case.variance for case in varied])
    p_value = rounded(2 * min(_tails(varied, variance, math.fsum(differences))))
    count = sum([alike for *_, alike in cases])
    return Reshuffled(p_value, math.sqrt(variance) / count, math.fsum(of_baseline) / variance)


def _tails(cases: list[_Case], variance: float, observed: float) -> tuple[float, float]:
    """The chances of a sum of at most, and of at least, the observed one."""
    step = max([case.step for case in cases])
    law = _Law([(-observed, 1.0, 0.0)], tie=EPSILON * step)
    if variance < (_SMOOTH * step) ** 2:
        cases = law.take(sorted(cases, key=attrgetter("step", "pool", "in_candidate"), reverse=True))
        variance = math.fsum([case.variance for case in cases])
    below, above, third = law.below, law.above, math.fsum([case.third_cumulant for case in cases])
    for mean, chance, own in law.lumps:
        at_most, at_least = _either_side_of_zero(mean, own + variance, third, law.tie)
        below, above = below + chance * at_most, above + chance * at_least
    return below, above


@dataclass
class _Law:
    """Of the sum so far, less the observed one."""

    lumps: list[_Lump]
    # Sums that are closer than this are equal.
    tie: float
    # The chances that are settled, whatever the other cases add.
    below: float = 0.0
    above: float = 0.0

    def take(self, cases: list[_Case]) -> list[_Case]:
        """Adds cases while that is needed and cheap, and returns the rest."""
        variances = _from_each_on([case.variance for case in cases])
        spans, work = _from_each_on([case.pool[-1] - case.pool[0] for case in cases]), 0
        for done, case in enumerate(cases):
            if not self.lumps or work > _WORK or variances[done] > (_SMOOTH * case.step) ** 2:
                return cases[done:]
            own = _own_law(
                case, max(_FEWEST_DEALS, int(_MOST_DEALS * case.variance / variances[0])), self.tie
            )
            room = max(_FEWEST_LUMPS, (_WORK - work) // (len(own) * (len(cases) - done)))
            products = len(self.lumps) * len(own)
            span = max(self.lumps)[0] - min(self.lumps)[0] + max(own)[0] - min(own)[0]
            width = self.tie if products <= room else max(self.tie, span / room)
            self._keep(_summed(self.lumps, own, width), spans[done + 1])
            work += products
        return []

    def _keep(self, lumps: Sequence[_Lump], still_to_move: float) -> None:
        self.lumps, are_many = [], len(lumps) > _FEWEST_LUMPS / 2
        for lump in lumps:
            mean, chance, variance = lump
            reach = still_to_move + self.tie + 8 * math.sqrt(variance)
            if mean < -reach:
                self.below += chance
            elif mean > reach:
                self.above += chance
            elif are_many and chance < _NEGLIGIBLE:
                self.below, self.above = self.below + chance, self.above + chance
            else:
                self.lumps.append(lump)


def _from_each_on(values: Sequence[float]) -> list[float]:
    return list(accumulate(reversed(values), initial=0.0))[::-1]


def _either_side_of_zero(mean: float, variance: float, third: float, tie: float) -> tuple[float, float]:
    deviation = math.sqrt(variance)
    if deviation <= tie:
        return mean <= tie, mean >= -tie
    # Hall's (1992) transformation, which takes out the skew.
    z, a = -mean / deviation, third / variance / deviation / 6
    z += a - a * z * z + a * a * z * z * z / 3
    return math.erfc(-z / math.sqrt(2)) / 2, math.erfc(z / math.sqrt(2)) / 2


def _summed(first: Iterable[_Lump], second: Sequence[_Lump], width: float) -> list[_Lump]:
    """The law of a sum, with what falls into one bin of this width as one lump."""
    bins: dict[int, list[float]] = {}
    for x, p, u in first:
        for y, q, v in second:
            mean, chance = x + y, p * q
            if (held := bins.get(key := round(mean / width))) is None:
                bins[key] = [mean, chance, 0.0, chance * (u + v)]
            else:
                # From the bin's first value, so that equal values leave no variance by rounding.
                apart = mean - held[0]
                held[1] += chance
                held[2] += chance * apart
                held[3] += chance * (apart * apart + u + v)
    return [
        (origin + moment / chance, chance, max(0.0, square / chance - (moment / chance) ** 2))
        for origin, chance, moment, square in bins.values()
        if chance
    ]


def _own_law(case: _Case, most_deals: int, tie: float) -> list[_Lump]:
    """Of one case's difference. A deal says how many trials of each group the smaller run gets."""
    n = left = len(case.pool)
    drawn = min(case.in_candidate, n - case.in_candidate)
    # The difference is this much of what the drawn values add up to, beyond their share of the pool.
    weight, centre = (
        (1 / drawn + 1 / (n - drawn)) * (1 if drawn == case.in_candidate else -1),
        math.fsum(case.pool) / n,
    )
    # Trials still to draw, then the mean, the chance's logarithm and the variance.
    deals = [(drawn, 0.0, -log_comb(n, drawn), 0.0)]
    for group in _groups([value - centre for value in case.pool], drawn, most_deals):
        size, left = len(group), left - len(group)
        mean = math.fsum(group) / size
        spread = math.fsum((value - mean) ** 2 for value in group) / size / max(1, size - 1)
        deals = [
            (wanted - k, total + k * mean, log + log_comb(size, k), variance + k * (size - k) * spread)
            for wanted, total, log, variance in deals
            for k in range(max(0, wanted - left), min(size, wanted) + 1)
        ]
    lumps = ((total * weight, math.exp(log), variance * weight**2) for _, total, log, variance in deals)
    return _summed(lumps, [(0.0, 1.0, 0.0)], tie)


def _groups(pool: Sequence[float], drawn: int, most_deals: int) -> list[Sequence[float]]:
    """Cut at its widest gaps: between all different values, unless that makes too many deals."""
    gaps = sorted((low - high, at) for at, (low, high) in enumerate(pairwise(pool), 1) if low < high)
    cuts = [0, len(pool)]
    for _, at in gaps:
        finer = sorted([*cuts, at])
        if len(cuts) > 2 and _deals([end - start for start, end in pairwise(finer)], drawn) > most_deals:
            break
        cuts = finer
    return [pool[start:end] for start, end in pairwise(cuts)]


def _deals(sizes: Sequence[int], drawn: int) -> int:
    """At most this many."""
    by_sizes = math.prod(min(size, drawn) + 1 for size in sorted(sizes)[:-1])
    return min(by_sizes, math.comb(drawn + len(sizes) - 1, drawn), math.comb(sum(sizes), drawn))
