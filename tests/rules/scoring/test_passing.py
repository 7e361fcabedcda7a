import pytest

from evalshelf.rules.scoring.passing import Scale, verdict


@pytest.mark.parametrize(
    ("value", "label", "error", "expected"),
    [
        (1, "pass", "timeout", None),
        *((0, label, None, True) for label in ("pass", "PASSED", "True", "yes", " correct ", "safe")),
        *((1, label, None, False) for label in ("fail", "Failed", "false", "NO", "incorrect", "unsafe")),
        (0.5, None, None, True),
        (0.49, "relevant", None, False),
        (None, "relevant", None, None),
    ],
)
def test_an_error_then_the_label_then_the_number_decides(value, label, error, expected):
    assert verdict(value, label, error, Scale()) is expected


def test_the_threshold_itself_passes_in_both_directions():
    assert [verdict(n, None, None, Scale(3)) for n in (2, 3, 4)] == [False, True, True]
    assert [verdict(n, None, None, Scale(3, higher_is_better=False)) for n in (2, 3, 4)] == [
        True,
        True,
        False,
    ]


def test_where_lower_is_better_yes_fails_and_the_other_words_keep_their_meaning():
    labels = ["Yes", "true", "no", "FALSE", "pass", "correct", "fail", "unsafe"]
    said = [verdict(None, label, None, Scale(higher_is_better=False)) for label in labels]
    assert said == [False, False, True, True, True, True, False, False]


def test_a_crash_is_never_better_than_a_real_score():
    assert (Scale(4, min_value=1).worst([3, 5]), Scale().worst([-2, 1])) == (1, -2)
    assert Scale(2, higher_is_better=False).worst([1, 7]) == 7
