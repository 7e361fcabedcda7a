from hypothesis import given
from hypothesis import strategies as st

from evalshelf.rules.compare.text_diff import mark_words
from evalshelf.rules.compare.trajectory import mark_tools

calls = st.lists(st.sampled_from("abcd"), max_size=8)


@given(calls, calls)
def test_marked_calls_are_the_candidates_plus_those_it_skipped(before, after):
    steps = mark_tools(before, after)
    assert [step.name for step in steps if step.mark != "skipped"] == after
    assert sorted(step.name for step in steps if step.mark not in ("new", "repeated")) == sorted(before)


def test_a_moved_call_is_reordered_and_not_skipped():
    assert [step.mark for step in mark_tools("abc", "bca")] == ["same", "same", "reordered"]


@given(st.text(), st.text())
def test_marking_loses_no_text(before, after):
    assert ["".join(text for text, _ in side) for side in mark_words(before, after)] == [before, after]


def test_only_the_words_that_differ_are_marked():
    _, after = mark_words("Refunded order 12 today", "Cancelled order 12 today")
    assert [text.strip() for text, differs in after if differs] == ["Cancelled"]
