import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.rules.traces.filters import compile_filters

LEVELS = {
    "span": {"n": 31, "text": "Refund me", "on": True, "where": "span"},
    "scope": {"where": "scope", "version": "2"},
    "resource": {"where": "resource", "version": "3", "env": "prod"},
}


def is_(field, op, value=None):
    return {"field": field, "op": op, "value": value}


def answer(node):
    return compile_filters([node])(LEVELS)


@pytest.mark.parametrize(
    ("field", "op", "fits", "does_not"),
    [
        ("n", "eq", "31", 32),
        ("n", "ne", 1, 31),
        ("n", "gt", 30, 31),
        ("n", "gte", 31, "100"),
        ("n", "lt", 32, 31),
        ("n", "lte", 31.0, 4),
        ("n", "between", [31, 40], [1, 30]),
        ("env", "in", ["prod", "x"], []),
        ("text", "contains", "fund", "refund"),
        ("text", "regex", "(?i)^refund", "^me"),
        ("on", "eq", "true", 1),
        ("where", "eq", "span", "scope"),
        ("version", "eq", "2", "3"),
        ("resource.where", "eq", "resource", "span"),
        ("scope.where", "eq", "scope", "span"),
    ],
)
def test_each_operator_and_level(field, op, fits, does_not):
    assert (answer(is_(field, op, fits)), answer(is_(field, op, does_not))) == (True, False)


def test_only_exists_sees_an_absent_field():
    absent = is_("span.env", "ne", "x")
    assert answer(absent) is answer({"not": absent}) is None
    assert answer({"not": is_("span.env", "exists")}) is answer({"or": [absent, is_("n", "exists")]}) is True
    assert answer({"and": [absent, is_("n", "eq", 0)]}) is False


leaf = st.builds(is_, st.sampled_from(["n", "absent"]), st.sampled_from(["eq", "gt"]), st.integers(30, 32))


@given(st.lists(leaf, min_size=1, max_size=4))
def test_de_morgans_law_holds_with_absent_fields(parts):
    assert answer({"not": {"and": parts}}) is answer({"or": [{"not": part} for part in parts]})


def test_a_pattern_that_would_backtrack_for_ever_answers():
    assert compile_filters([is_("span.a", "regex", "^(a+)+$")])({"span": {"a": "a" * 100_000 + "!"}}) is False
