"""The oracles deal the trials out: in every way, or very many times."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.rules.common import reshuffle

values = st.lists(st.sampled_from([0, 3, 7, 10, 10]), min_size=1, max_size=4)
SCORES = {
    "pass or fail": lambda rng, rate, n: 1.0 * (rng.random(n) > rate),
    "mostly 1": lambda rng, rate, n: numpy.where(rng.random(n) < rate / 3, 0.3, 1),
    "mostly near 1": lambda rng, rate, n: numpy.where(rng.random(n) < rate / 3, 0.3, 1) - rng.random(n) / 500,
    "stars": lambda rng, rate, n: 5.0 - rng.binomial(4, rate, n),
    "long tail": lambda rng, rate, n: rng.lognormal(3 * rate, 2, n),
}


def reshuffled(cases):
    alike = Counter(cases).items()
    return reshuffle.test([(b, c, float(numpy.mean(c) - numpy.mean(b)), count) for (b, c), count in alike])


def exact_p(cases):
    law, observed = Counter({0: 1}), 0
    for before, after in cases:
        total, b, c = sum(before + after), len(before), len(after)
        observed += Fraction(sum(after), c) - Fraction(sum(before), b)
        own = Counter(
            Fraction(sum(d), c) - Fraction(total - sum(d), b) for d in combinations(before + after, c)
        )
        law, earlier = Counter(), law
        for x, p in earlier.items():
            for y, q in own.items():
                law[x + y] += p * q
    tails = sum(n for x, n in law.items() if x <= observed), sum(n for x, n in law.items() if x >= observed)
    return min(1, 2 * min(tails) / law.total())


def sampled_p(cases, rng, deals=60_000):
    total = numpy.zeros(deals)
    for before, after in cases:
        pool = numpy.array(before + after)
        if pool.min() < pool.max():
            dealt = rng.permuted(numpy.tile(pool, (deals // min(len(cases), 6), 1)), axis=1)
            moved = dealt[:, len(before) :].mean(1) - dealt[:, : len(before)].mean(1)
            total += rng.choice(moved, deals) - (numpy.mean(after) - numpy.mean(before))
    return 2 * min((total <= 1e-10).mean(), (total >= -1e-10).mean())


@given(st.lists(st.tuples(values, values), min_size=1, max_size=5))
def test_it_is_exact_for_a_few_cases_with_any_numbers_of_trials(cases):
    tenths = [(tuple(n / 10 for n in before), tuple(n / 10 for n in after)) for before, after in cases]
    found = reshuffled(tenths)
    variance = sum(numpy.var(b + c, ddof=1) * (1 / len(b) + 1 / len(c)) for b, c in tenths)
    assert found.p_value == pytest.approx(exact_p(cases), rel=1e-9)
    assert found.standard_error == pytest.approx(variance**0.5 / len(cases))


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("cases", "before", "after"), [(3, 10, 10), (12, 10, 3), (40, 1, 10), (300, 3, 2)])
def test_a_small_p_is_within_a_fifth_or_0_005(kind, cases, before, after):
    rng, rise = (
        numpy.random.default_rng(cases),
        (0.4 if kind == "stars" else 1.3) / (cases * min(before, after)) ** 0.5,
    )

    def case(rate):
        return tuple(SCORES[kind](rng, rate, before).tolist()), tuple(
            SCORES[kind](rng, rate + rise, after).tolist()
        )

    drawn = ([case(0.4 * rng.random()) for _ in range(cases)] for _ in range(200))
    runs, p = next((d, p) for d in drawn if 0.01 < (p := reshuffled(d).p_value) < 0.08)
    assert p == pytest.approx(sampled_p(runs, rng), rel=0.2, abs=0.005)


def test_six_large_steps_among_a_thousand_tiny_ones_keep_their_shape():
    """All six fall, which has a chance of 1 in 64, and the others are in the middle of their law."""
    tiny = {((1.0, 1.0), (1.0, 0.9999)): 500, ((1.0, 0.9999), (1.0, 1.0)): 500}
    assert reshuffled({((1.0, 1.0), (1.0, 0.3)): 6, **tiny}).p_value == pytest.approx(1 / 64, rel=0.05)


@pytest.mark.parametrize("size", [1e-6, 1e100])
def test_the_size_of_the_numbers_does_not_matter(size):
    def cases(unit):
        return {((0.0, unit, unit), (0.0,)): 900, ((0.0, 0.0, unit), (unit,)): 840}

    assert reshuffled(cases(size)).p_value == pytest.approx(reshuffled(cases(1.0)).p_value)
