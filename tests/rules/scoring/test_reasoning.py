import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.rules.scoring.reasoning import set_apart


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("\n<think>\nHm\n</think>\n\nYes", ("Hm", "Yes")),
        ("<Thinking>Hm</Thinking>Yes </Thinking>", ("Hm", "Yes </Thinking>")),
        ("<think>\n\n</think>\n\nYes", (None, "Yes")),
        ("Hm\n</think>\n\nYes", ("Hm", "Yes")),
        ("Hm\n</think>{}", ("Hm", "{}")),
        ("<think>Hm, and", ("Hm, and", "")),
    ],
)
def test_a_leading_block_is_set_apart(text, parts):
    assert set_apart(text) == parts


@pytest.mark.parametrize("text", ["Close it with </think>.", "Like so:\n<think>\nHm\n</think>\nYes"])
def test_an_answer_about_such_tags_stays_whole(text):
    assert set_apart(text) == (None, text)


@given(st.text(st.characters(exclude_characters="<")))
def test_text_without_tags_is_not_touched(text):
    assert set_apart(text) == (None, text)
