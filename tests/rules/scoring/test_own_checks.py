import pytest

from evalshelf.contracts.cases import Case
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import parse
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.checks import BUILT_IN

ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


def found(answer, *checks):
    return BUILT_IN["case"](Case(id="a", input="", checks=list(checks)), answer)


@pytest.mark.parametrize(
    ("kind", "value", "output", "holds"),
    [
        ("equals", "Paris", " Paris\n", True),
        ("equals", "Paris", "paris", False),
        ("equals", ["Lyon", "Paris"], "Paris", True),
        ("equals", {"a": 5}, '{"a": 5.0}', True),
        ("equals", 1, True, False),
        ("equals", [[1, 2]], [1, 2], True),
        ("contains", "refund", "A Refund", False),
        ("contains", ["credit", "Refund"], "A Refund", True),
        ("contains", 11, "It is 711.", False),
        ("regex", r"^RF-\d+$", "RF-12", True),
        ("regex", ["^a", "c$"], "bc", True),
        ("regex", "^(a+)+$", "a" * 50_000 + "!", False),
        ("number", 1250, "For order 7 you get $1,250.00.", True),
        ("number", "$1,250", 1250.0, True),
        ("number", 7, "For order 7 you get $1,250.00.", False),
        ("number", -5, "The balance is -$5", True),
        ("number", -5, "That is −5.", True),
        ("number", 5, "It takes 3-5", True),
        ("number", 3, "1,2,3", True),
        ("number", 0.5, "About .5", True),
        ("number", 0.0000001, "1e-7", True),
        ("number", 0.3, "0.30", True),
        ("number", 9007199254740993, "9007199254740992", False),
        ("number", 0, "None", False),
        ("json_schema", ORDER, '{"id": 4}', True),
        ("json_schema", ORDER, {"id": "4"}, False),
        ("json_schema", ORDER, "Sorry", False),
        ("json_schema", '{"type": "array"}', "[]", True),
        ("json_schema", {"$defs": {"o": ORDER}, "items": {"$ref": "#/$defs/o"}}, [{}], False),
        ("json_schema", {"pattern": "^(a+)+$"}, '"' + "a" * 50_000 + '!"', False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_check_holds_and_its_negation_does_not(kind, value, output, holds):
    plain, negated = (
        found(Answer(output), {"type": kind, "value": value, "negate": n}) for n in (False, True)
    )
    assert (plain.score, negated.score) == (holds, not holds)
    assert (negated if holds else plain).explanation.startswith("The output")


@pytest.mark.parametrize("kind", ["equals", "contains", "regex", "calls"])
def test_letter_case_can_be_ignored(kind):
    answer, check = Answer("ÉTÉ", ["ÉTÉ"]), {"type": kind, "value": "été"}
    assert [found(answer, check | {"ignore_case": ignore}).score for ignore in (False, True)] == [0, 1]


def test_a_tool_or_any_tool_can_be_forbidden():
    no_refund, no_tool = ({"type": "calls", "value": name, "negate": True} for name in ("issue_refund", "*"))
    assert found(Answer("", ["look"]), no_refund).score == found(Answer("", []), no_tool).score == 1
    assert found(Answer("", ["look"]), no_tool).explanation == "The agent called look, which it must not."
    assert found(Answer("", []), {"type": "calls", "value": "*"}).score == 0
    assert "did not report" in found(Answer(""), no_refund).error


def test_all_must_hold_and_each_failure_is_named():
    checks = [{"type": "contains", "value": "sorry"}, {"type": "number", "value": 5}]
    assert found(Answer("sorry, 5"), *checks).label == "pass"
    assert found(Answer("6"), *checks, {"type": "calls", "value": "*"}).explanation == (
        "The output does not contain 'sorry'. The output's last number is 6, not 5."
    )
    assert "at /id" in found(Answer({"id": "4"}), {"type": "json_schema", "value": ORDER}).explanation
    assert found(Answer("")).label == "skipped"


def chained(link):
    """Forty definitions, each of which refers to the next."""
    links = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(40)}
    return {"$id": "https://example.com/order", "$ref": "#/$defs/d0", "$defs": links | {"d40": {}}}


@pytest.mark.parametrize(
    "schema",
    [
        chained(lambda next_: {"properties": {"left": next_, "right": next_}}),
        {"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}}},
        {"items": {"$ref": "#leaf"}, "$defs": {"leaf": {"$anchor": "leaf"}}},
        {"$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"a": ["b"]}, "items": [True]},
    ],
)
def test_a_schema_may_share_its_definitions_and_hold_itself(schema):
    case = parse(Case, {"id": "a", "input": "", "checks": [{"type": "json_schema", "value": schema}]})
    assert case.checks[0].value == schema


@pytest.mark.parametrize(
    ("check", "says"),
    [
        ({"type": "like", "value": "a"}, "type"),
        ({"type": "equals"}, "is required"),
        ({"type": "equals", "value": []}, "empty list"),
        ({"type": "contains", "value": ""}, "not empty"),
        ({"type": "regex", "value": ["a", "(?=b)"]}, "RE2"),
        ({"type": "number", "value": "many"}, "one number"),
        ({"type": "number", "value": [1, 2]}, "one number"),
        ({"type": "json_schema", "value": {"type": "strin"}}, "not a JSON schema"),
        ({"type": "json_schema", "value": {"$ref": "urn:elsewhere"}}, "another document"),
        ({"type": "json_schema", "value": {"$ref": "#/nowhere"}}, "not a JSON schema"),
        ({"type": "json_schema", "value": 4}, "an object"),
        ({"type": "json_schema", "value": chained(lambda next_: {"allOf": [next_] * 2})}, "10,000 schemas"),
        ({"type": "json_schema", "value": chained(lambda next_: {"if": next_, "then": next_})}, "10,000"),
        ({"type": "calls", "value": ["a", "b"]}, "tool's name"),
    ],
)
def test_a_check_that_could_not_be_applied_is_refused(check, says):
    with pytest.raises(Invalid, match=says) as refusal:
        parse(Case, {"id": "a", "input": "", "checks": [check]})
    assert refusal.value.details[0].field.startswith("checks[0].")
