"""The randomisation test for cases with repeated trials: each case's trials are dealt out anew to two runs.

The law of the summed differences is built up case by case, the largest steps first. It is exact while its
values are few. Beyond that, close values merge into a lump that keeps their mean and variance, and the cases
that are left at the end, being many or small, add a skewed normal law.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from evalshelf.rules.common.statistics import EPSILON, log_comb, rounded

# One case's values in the baseline and in the candidate.
Values = tuple[tuple[float, ...], tuple[float, ...]]
# Mean, chance and variance. Without variance it is one exact value.
_Lump = tuple[float, float, float]

# With a deviation of this many steps, neither single steps nor their lattice show in a sum.
_SMOOTH = 20
# Products of two lumps for one test: some 50 ms.
_WORK = 150_000
_FEWEST_LUMPS = 200
_DEALS = range(48, 1_000)
_NEGLIGIBLE = 1e-14


class _Case(NamedTuple):
    # The most that swapping two trials changes the difference by.
    step: float
    variance: float
    # Its values in order, less their mean.
    pool: tuple[float, ...]
    in_candidate: int

    @property
    def weight(self) -> float:
        """The difference is this much of the sum of the candidate's part of the pool."""
        return 1 / self.in_candidate + 1 / (len(self.pool) - self.in_candidate)

    @property
    def third_cumulant(self) -> float:
        n, c = len(self.pool), self.in_candidate
        if n == 2 * c:
            return 0.0
        drawn = c * (n - c) * (n - 2 * c) / (n * (n - 1) * (n - 2))
        return drawn * self.weight**3 * sum([value * value * value for value in self.pool])


class Reshuffled(NamedTuple):
    p_value: float
    standard_error: float
    # The part of the error's square that more trials in the candidate would not shrink.
    baseline_share: float


def test(cases: Mapping[Values, int]) -> Reshuffled:
    """Two-sided. Each case comes with how many are like it."""
    varied, differences, of_baseline = [], [], []
    for (before, after), alike in cases.items():
        pool, b, c = sorted(before + after), len(before), len(after)
        if pool[-1] - pool[0] > EPSILON:
            mean, weight = math.fsum(pool) / (b + c), 1 / b + 1 / c
            centred = tuple([value - mean for value in pool])
            spread = math.hypot(*centred) ** 2 / (b + c - 1)
            varied += [_Case((pool[-1] - pool[0]) * weight, spread * weight, centred, c)] * alike
            differences.append((math.fsum(after) / c - math.fsum(before) / b) * alike)
            of_baseline.append(spread / b * alike)
    if not varied:
        return Reshuffled(1.0, 0.0, 0.0)
    varied.sort(reverse=True)
    variance = math.fsum(case.variance for case in varied)
    p_value = rounded(2 * min(_tails(varied, math.fsum(differences))))
    return Reshuffled(p_value, math.sqrt(variance) / sum(cases.values()), math.fsum(of_baseline) / variance)


def _tails(cases: Sequence[_Case], observed: float) -> tuple[float, float]:
    """The chances of a sum of at most, and of at least, the observed one."""
    variances = _from_each_on([case.variance for case in cases])
    tie, work, done = EPSILON * cases[0].step, 0, 0
    lumps: list[_Lump] = [(-observed, 1.0, 0.0)]
    below = above = 0.0
    lowest: list[float] = []
    while done < len(cases) and lumps and work < _WORK:
        case = cases[done]
        if variances[done] > (_SMOOTH * case.step) ** 2:
            break
        if not lowest:
            lowest = _from_each_on([sum(c.pool[: c.in_candidate]) * c.weight for c in cases])
            highest = _from_each_on([sum(c.pool[-c.in_candidate :]) * c.weight for c in cases])
        own = _law(case, max(_DEALS.start, int(_DEALS.stop * case.variance / variances[0])), tie)
        room = max(_FEWEST_LUMPS, (_WORK - work) // (len(own) * (len(cases) - done)))
        span = max(lumps)[0] - min(lumps)[0] + max(own)[0] - min(own)[0]
        width = tie if len(lumps) * len(own) <= room else max(tie, span / room)
        work, done = work + len(lumps) * len(own), done + 1
        grown, lumps = _summed(lumps, own, width), []
        for lump in grown:
            mean, chance, variance = lump
            reach = tie + 8 * math.sqrt(variance)
            # What the other cases cannot carry across the observed sum is settled.
            if mean + highest[done] < -reach:
                below += chance
            elif mean + lowest[done] > reach:
                above += chance
            elif chance < _NEGLIGIBLE and len(grown) > _FEWEST_LUMPS / 2:
                below, above = below + chance, above + chance
            else:
                lumps.append(lump)
    third = math.fsum(case.third_cumulant for case in cases[done:])
    for mean, chance, variance in lumps:
        at_most, at_least = _either_side_of_zero(mean, variance + variances[done], third, tie)
        below, above = below + chance * at_most, above + chance * at_least
    return below, above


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


def _law(case: _Case, most_deals: int, tie: float) -> list[_Lump]:
    """Of one case's difference. A deal says how many trials of each group the smaller run gets."""
    n = left = len(case.pool)
    drawn = min(case.in_candidate, n - case.in_candidate)
    weight = case.weight if drawn == case.in_candidate else -case.weight
    # Trials still to draw, then the mean, the chance's logarithm and the variance.
    deals = [(drawn, 0.0, -log_comb(n, drawn), 0.0)]
    for group in _groups(case.pool, drawn, most_deals):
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
