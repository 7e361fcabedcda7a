import pytest

from evalshelf.rules.scoring.judge_versions import readings, with_defaults

JUDGE = with_defaults("Be kind.\nSay café once.", None, None)


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        *(("\n", end, True) for end in ("\r\n", "\r", " \n")),
        ("é", "e\u0301", True),
        (" ", "\xa0", True),
        ("kind", "Kind", False),
        ("\n", " ", False),
    ],
)
def test_what_an_editor_changes_unseen_makes_no_version(old, new, is_same):
    assert JUDGE.is_same(JUDGE._replace(criteria=JUDGE.criteria.replace(old, new))) == is_same


def test_a_name_may_hold_an_at_sign():
    assert readings("pass@1@2") == [("pass@1@2", None), ("pass@1", 2)]
    assert readings("a@b") == [("a@b", None)]
