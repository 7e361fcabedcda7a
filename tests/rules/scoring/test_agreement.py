import pytest

from evalshelf.rules.scoring.agreement import Table, gain
from tests.bench.agreement import coverage


@pytest.mark.parametrize("setting", [(20, 0.5, 0.95, 0.95), (50, 0.9, 0.8, 0.9), (100, 0.8, 0.3, 0.95)])
@pytest.mark.parametrize("trials", [1, 5])
def test_the_interval_of_kappa_holds_the_truth_also_with_skew_and_repeats(setting, trials):
    assert coverage(*setting, tests=200, trials=trials) >= 0.9


def test_a_few_perfect_answers_prove_little():
    low, high = Table(3, 3, 0, 0).kappa_interval(6)
    assert low < 0.4 and high == 1
    assert Table(9, 0, 0, 0).kappa_interval(9) is None


@pytest.mark.parametrize(
    ("fixed", "broken", "says"), [(8, 0, "Better"), (0, 8, "Worse"), (5, 3, "No clear"), (0, 0, "The same")]
)
def test_a_rewording_helped_only_if_that_is_more_than_chance(fixed, broken, says):
    before = dict(enumerate([False] * fixed + [True] * (broken + 5)))
    now = dict(enumerate([True] * fixed + [False] * broken + [True] * 9))
    assert gain(1, before, now).summary.startswith(says)
