"""SciPy is the oracle."""

from collections import Counter

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalshelf.rules.common import statistics

differences = st.integers(-20, 20).filter(bool).map(lambda n: n / 20)


@given(st.integers(0, 300), st.integers(1, 300), st.sampled_from([1, 0.25]))
def test_differences_of_one_size_use_mcnemars_test(up, down, size):
    p = statistics.sign_flip_p([size] * up + [-size] * down + [0] * 5)
    assert p == pytest.approx(stats.binomtest(up, up + down).pvalue)


@given(st.lists(differences, min_size=2, max_size=10))
def test_few_differences_use_the_exact_test(values):
    twentieths = numpy.round(numpy.array(values) * 20)
    exact = stats.permutation_test([twentieths], numpy.sum, permutation_type="samples", n_resamples=numpy.inf)
    assert statistics.sign_flip_p(values) == pytest.approx(exact.pvalue)


@given(st.lists(differences, min_size=15, max_size=60))
def test_many_differences_use_the_normal_law(values):
    values = [*values, 0.5, -0.25]
    z = sum(values) / numpy.linalg.norm(values)
    assert statistics.sign_flip_p(values) == pytest.approx(2 * stats.norm.sf(abs(z)))


@given(st.lists(differences, min_size=2, max_size=50))
def test_the_standard_error(values):
    assert statistics.standard_error(values) == pytest.approx(numpy.std(values, ddof=1) / len(values) ** 0.5)


@given(st.integers(0, 100), st.integers(1, 100))
def test_wilsons_interval(passes, failures):
    n = passes + failures
    expected = stats.binomtest(passes, n).proportion_ci(method="wilson")
    assert statistics.wilson(passes / n, n) == pytest.approx(tuple(expected), abs=1e-4)


@given(st.integers(0, 8), st.integers(0, 8), st.integers(1, 4))
def test_pass_k_is_hypergeometric(passes, failures, k):
    drawn = stats.hypergeom(trials := passes + failures + k, passes, k)
    assert statistics.pass_hat_k(passes, trials, k) == pytest.approx(drawn.pmf(k))
    assert statistics.pass_at_k(passes, trials, k) == pytest.approx(drawn.sf(0))


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 40), st.integers(0, 40))
def test_fishers_test(a, b, c, d):
    expected = stats.fisher_exact([[c, d], [a, b]], alternative="less").pvalue
    assert statistics.fisher_p(a, a + b, c, c + d) == pytest.approx(expected)


@given(st.lists(st.sampled_from([0.0001, 0.0011, 0.0043, 0.0097, 0.019, 0.3, 1.0]), min_size=1, max_size=30))
def test_benjamini_and_hochbergs_procedure(p_values):
    largest = statistics.benjamini_hochberg(Counter(p_values), 0.025)
    assert [p <= largest for p in p_values] == list(stats.false_discovery_control(p_values) <= 0.025)


def test_holms_correction_keeps_the_order_given():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.9, 0.6]) == [1, 1]
