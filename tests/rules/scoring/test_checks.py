from dataclasses import make_dataclass
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.contracts.cases import Case
from evalshelf.contracts.jobs import CheckName
from evalshelf.contracts.validation import unstorable
from evalshelf.rules.scoring.answers import Answer, read_answer
from evalshelf.rules.scoring.checks import BUILT_IN


@pytest.mark.parametrize(
    ("check", "reference", "output", "label"),
    [
        ("exact", "Paris", " Paris\n", "pass"),
        ("exact", "Paris", "paris", "fail"),
        ("exact", {"a": 1, "b": 2}, '{"b": 2, "a": 1}', "pass"),
        ("exact", "4", 4, "pass"),
        ("exact", None, "", "skipped"),
        ("exact", "True", True, "pass"),
        ("exact", "FALSE", False, "pass"),
        ("exact", True, "True", "pass"),
        ("exact", "True", False, "fail"),
        ("exact", 1, True, "fail"),
        ("exact", {"any_of": ["Paris", "Paris, France"]}, "Paris, France", "pass"),
        ("exact", '{"any_of": ["Paris", 75]}', "75", "pass"),
        ("exact", {"any_of": ["Paris"]}, "Lyon", "fail"),
        ("exact", ["Paris", "Lyon"], "Paris", "fail"),
        ("exact", ["Paris", "Lyon"], ["Paris", "Lyon"], "pass"),
        ("contains", {"any_of": ["Lutetia", "Paris"]}, "In paris", "pass"),
        *(
            ("contains", "11", said, "fail")
            for said in ("It is 711.", "110", "11.5", "0.11", "11,000", "-11")
        ),
        *(
            ("contains", 11, said, "pass")
            for said in ("It is 11.", "711 or 11", "$11.00", "10,11,12", "A-11", "11th")
        ),
        ("contains", "order 11", "Order 112", "fail"),
        ("contains", "11 days", "111 days", "fail"),
        ("contains", "250", "$1,250", "fail"),
        ("contains", "$42.5", "$42.50", "pass"),
        ("contains", "2026-03-01", "On 2026-03-01T09:00", "pass"),
        ("contains", "refund", "Your REFUND is on its way", "pass"),
        ("contains", "refund", "No", "fail"),
        ("contains", " ", "Anything", "skipped"),
        ("json", None, '{"a": 1}', "pass"),
        ("json", None, {"a": 1}, "pass"),
        ("json", None, "NaN", "fail"),
        ("json", None, "", "fail"),
    ],
)
def test_outputs(check, reference, output, label):
    assert BUILT_IN[check](Case(id="a", input="", reference=reference), Answer(output)).label == label


@pytest.mark.parametrize(
    ("called", "passing"),
    [("aab", "in_order exact any_order"), ("axab", "in_order any_order"), ("baa", "any_order"), ("ab", "")],
)
def test_tools(called, passing):
    case, answer = Case(id="a", input="", expected_tools=list("aab")), Answer("", list(called))
    modes = [
        mode for mode in ("in_order", "exact", "any_order") if BUILT_IN[f"tools:{mode}"](case, answer).score
    ]
    assert modes == passing.split()


def test_unknown_tools_are_an_evaluator_error():
    assert BUILT_IN["tools"](Case(id="a", input="", expected_tools=["a"]), Answer("")).error


text = st.text(st.characters(exclude_categories=()))
anything = st.recursive(
    st.none() | st.floats() | st.integers() | text | st.binary() | st.dates(),
    lambda inner: st.lists(inner) | st.dictionaries(text | st.integers(), inner),
    max_leaves=8,
)


@given(anything)
def test_whatever_an_agent_returns_can_be_stored(returned):
    assert unstorable(vars(read_answer(returned))) == []
    called = [returned, {"name": "a", "arguments": returned, "result": returned, "error": returned}]
    assert unstorable(read_answer({"output": "", "tools_called": called}).columns()) == []


@pytest.mark.parametrize("name", ["output", "final_output"])
def test_a_frameworks_result_gives_its_output_without_the_history(name):
    result = make_dataclass("Result", [name, "history"])("Refunded", ["Is it refunded?"])
    assert read_answer(result) == Answer("Refunded")


def test_the_api_offers_every_check():
    assert set(get_args(CheckName)) == set(BUILT_IN)
