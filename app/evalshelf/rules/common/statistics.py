"""The formulas behind a verdict. docs/verdict.md explains the choices."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from statistics import NormalDist, fmean

SIGNIFICANCE = 0.05
Z_95 = 1.96
# 1.96 + 0.84: a true change of this many standard errors is found four times in five.
Z_DETECTABLE = 2.8
EXACT_UP_TO = 16
# Differences of means carry rounding error: 0.85 - 0.8 is not quite 0.05.
EPSILON = 1e-9


def standard_error(values: Sequence[float]) -> float | None:
    n = len(values)
    if n < 2:
        return None
    mean = fmean(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (n - 1) / n)


def sign_flip_p(differences: Sequence[float]) -> float:
    """Fisher's two-sided randomisation test for paired differences."""
    moved = sorted((d for d in differences if abs(d) > EPSILON), key=abs)
    if not moved:
        return 1.0
    if math.isclose(abs(moved[0]), abs(moved[-1]), rel_tol=EPSILON):
        return _mcnemar_p(sum(d > 0 for d in moved), len(moved))
    observed = abs(math.fsum(moved))
    if len(moved) > EXACT_UP_TO:
        return 2 * NormalDist().cdf(-observed / math.hypot(*moved))
    sums = [0.0]
    for d in moved:
        sums = [total + step for total in sums for step in (d, -d)]
    slack = EPSILON * abs(moved[-1])
    return sum(abs(total) >= observed - slack for total in sums) / len(sums)


def _mcnemar_p(up: int, n: int) -> float:
    """McNemar's exact test: both tails of a fair coin's binomial law."""
    tail, ways = 0, 1
    for k in range(min(up, n - up) + 1):
        tail += ways
        ways = ways * (n - k) // (k + 1)
    return min(1.0, 2 * tail / (1 << n))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) step-down adjustment, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def benjamini_hochberg(p_values: Mapping[float, int], level: float) -> float:
    """Benjamini and Hochberg (1995): the largest p that counts, or -1. Each comes with its count."""
    tests, rank, largest = sum(p_values.values()), 0, -1.0
    for p in sorted(p_values):
        rank += p_values[p]
        if p <= rounded(level * rank / tests):
            largest = p
    return largest


def tarone(least_p_values: Iterable[float], level: float) -> float:
    """Tarone's (1990) level for each test: Bonferroni's, over those whose least possible p can reach it."""
    ordered, tests = sorted(least_p_values), 1
    while bisect_right(ordered, level / tests) > tests:
        tests += 1
    return level / tests


def least_fisher_p(hits: int, before: int, after: int) -> float:
    """The least that `fisher_p` can be with so many hits in all."""
    return fisher_p(min(hits, before), before, max(0, hits - before), after)


@lru_cache(maxsize=4096)
def fisher_p(hits_before: int, before: int, hits_after: int, after: int) -> float:
    """Fisher's one-sided exact test: the chance of so few hits among the `after` trials, or fewer."""
    hits = hits_before + hits_after
    ways = log_comb(before + after, hits)
    fewer = range(max(0, hits - before), hits_after + 1)
    return rounded(math.fsum(math.exp(log_comb(after, k) + log_comb(before, hits - k) - ways) for k in fewer))


def log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def rounded(chance: float) -> float:
    """At most 1, and without the rounding error that would tip 1 in 20 to one side of 0.05."""
    return min(1.0, float(f"{chance:.12g}"))


def wilson(rate: float, n: int) -> tuple[float, float]:
    """Wilson's (1927) 95% interval, which stays wide at 0% and 100%."""
    spread = Z_95**2 / n
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(rate * (1 - rate) * spread + spread**2 / 4) / (1 + spread)
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))


def pass_hat_k(passes: int, trials: int, k: int) -> float:
    """The chance that k trials all pass (Yao et al. 2024, tau-bench)."""
    return math.comb(passes, k) / math.comb(trials, k)


def pass_at_k(passes: int, trials: int, k: int) -> float:
    """The chance that any of k trials passes (Chen et al. 2021)."""
    return 1 - pass_hat_k(trials - passes, trials, k)


def percentile(ordered: Sequence[float], share: float) -> float | None:
    """By nearest rank, so it is a value that occurred."""
    return ordered[math.ceil(share * len(ordered)) - 1] if ordered else None


def around(mean: float, error: float, least: float = -math.inf) -> tuple[float, float]:
    """The 95% interval of a mean with that standard error."""
    return max(least, mean - Z_95 * error), mean + Z_95 * error


def share(passes: int, failures: int) -> float | None:
    return passes / (passes + failures) if passes + failures else None


def kappa(both_pass: float, both_fail: float, only_first: float, only_second: float) -> float | None:
    """Cohen's (1960) agreement beyond chance, for two raters who say pass or fail."""
    first_pass, second_pass = both_pass + only_first, both_pass + only_second
    by_chance = first_pass * (both_fail + only_first) + second_pass * (both_fail + only_second)
    return 2 * (both_pass * both_fail - only_first * only_second) / by_chance if by_chance else None
