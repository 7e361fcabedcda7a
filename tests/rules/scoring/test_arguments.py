import json
from dataclasses import make_dataclass
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.contracts.calls import ExpectedCall, ToolCall
from evalshelf.contracts.cases import Case
from evalshelf.rules.compare.trajectory import mark_calls
from evalshelf.rules.scoring.answers import read_answer
from evalshelf.rules.scoring.checks import BUILT_IN

MODES = "tools:in_order", "tools:exact", "tools:any_order"


def call(name="refund", **arguments):
    return {"name": name, "arguments": arguments}


def checked(mode, expected, called):
    answer = read_answer({"output": "", "tools_called": called})
    return BUILT_IN[mode](Case(id="a", input="", expected_calls=expected), answer)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("wanted", "passed", "said"),
    [
        (5, {"amount": 5.0, "note": "x"}, None),
        ({"a": [1, 2]}, {"amount": {"a": [1.0, 2]}}, None),
        (5, '{"amount": 5}', None),
        (5, {"amount": 50}, "refund: amount is 50, not 5."),
        (5, {"amount": "5"}, 'refund: amount is "5", not 5.'),
        (1, {"amount": True}, "refund: amount is true, not 1."),
        (None, {}, "refund: amount is missing, not null."),
        ({"a": 1}, {"amount": {"a": 1, "b": 2}}, 'refund: amount is {"a": 1, "b": 2}, not {"a": 1}.'),
        (5, '{"amount": ', "refund: amount is missing, not 5."),
    ],
)
def test_each_expected_argument_is_equal_as_json(mode, wanted, passed, said):
    finding = checked(mode, [call(amount=wanted)], [{"name": "refund", "arguments": passed}])
    assert (finding.score, finding.explanation) == (said is None, said)


@pytest.mark.parametrize("mode", MODES)
def test_unreported_arguments_are_an_evaluator_error_unless_the_rest_decides(mode):
    assert "no arguments for refund" in checked(mode, [call(amount=5)], ["refund"]).error
    assert checked(mode, [call(amount=5)], ["look"]).label == "fail"
    assert checked(mode, [call("look", id=1), call(amount=5)], [call("look", id=2), "refund"]).label == "fail"
    assert checked(mode, [call("look"), call(amount=5)], ["look", call(amount=5)]).label == "pass"


def test_right_calls_in_the_wrong_order_say_so():
    expected = [call(id=1), call(id=2)]
    assert "out of order" in checked("tools", expected, expected[::-1]).explanation
    assert checked("tools:any_order", expected, expected[::-1]).label == "pass"


calls = st.builds(
    lambda name, arguments: call(name, **arguments),
    st.sampled_from("ab"),
    st.dictionaries(st.sampled_from("xy"), st.integers(0, 1)),
)


@given(st.lists(calls, min_size=1, max_size=3), st.lists(calls, max_size=5))
def test_every_order_agrees_with_trying_all_assignments(expected, called):
    fitting = [
        places
        for places in permutations(range(len(called)), len(expected))
        if all(
            one["name"] == called[at]["name"] and one["arguments"].items() <= called[at]["arguments"].items()
            for one, at in zip(expected, places, strict=True)
        )
    ]
    in_order = any(list(places) == sorted(places) for places in fitting)
    right = [in_order, in_order and len(expected) == len(called), bool(fitting)]
    assert [checked(mode, expected, called).score for mode in MODES] == right


def test_a_call_is_read_from_any_sdks_shape():
    function = make_dataclass("Function", ["name", "arguments"])("refund", '{"amount": 5}')
    shapes = [
        {"type": "function", "function": {"name": "refund", "arguments": '{"amount": 5}'}},
        make_dataclass("Call", ["id", "function"])("c1", function),
        {"name": "refund", "args": {"amount": 5}},
        {"type": "tool_use", "name": "refund", "input": {"amount": 5}},
    ]
    assert (
        read_answer({"output": "", "tools_called": shapes}).calls == [ToolCall("refund", {"amount": 5})] * 4
    )
    failed = {"name": "refund", "result": b"\xff", "error": KeyError("card")}
    assert read_answer({"output": "", "tools_called": [failed]}).calls[0].error == "KeyError: 'card'"


def test_a_huge_result_is_cut_and_is_no_crash():
    columns = read_answer({"output": "", "tools_called": [call() | {"result": "x" * 5_000_000}]}).columns()
    assert len(json.dumps(columns)) < 30_000 and "cut from 5,000,000" in columns["tools_called"][0]["result"]


def changed(before, after):
    steps = mark_calls(before, [ToolCall(**one) for one in after])
    return [[(c.argument, c.before, c.after) for c in step.changed_arguments] for step in steps]


def test_compare_marks_only_the_arguments_that_changed():
    before = [ToolCall("look", {"id": 1}), ToolCall("look", {"id": 2}), ToolCall("refund", {"amount": 5})]
    after = [call("look", id=2), call("look", id=1.0), call(amount=50, note="x")]
    assert changed(before, after) == [[], [], [("amount", "5", "50"), ("note", None, '"x"')]]
    assert changed([ToolCall("refund")], after[2:]) == [[]]
    assert changed([ExpectedCall(**call(amount=5))], after[2:]) == [[("amount", "5", "50")]]
