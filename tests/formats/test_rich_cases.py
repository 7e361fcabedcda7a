"""Follow-ups, expected calls and checks in files."""

import json

import pytest

from evalshelf.contracts.cases import Case
from evalshelf.contracts.errors import Invalid
from evalshelf.formats.files.case_files import read_case_file
from evalshelf.formats.results.reader import read_result_file
from tests.support import exported
from tests.support.data import PUBLIC, needs_public_data

REFUND = [{"name": "refund", "arguments": {"amount": 5}}]
RICH = {
    "follow_ups": ["=Yes, do that", 'And "more"\nplease'],
    "expected_calls": REFUND,
    "checks": [{"type": "regex", "value": ["a", "b"], "negate": True}],
}


def read(rows, name="cases.json", **mapping):
    content = rows if isinstance(rows, str) else json.dumps(rows)
    return read_case_file(content.encode(), name, mapping)


def only(*given, **mapping):
    [case] = read(*given, **mapping).checked()
    return case.model_dump(exclude={"id", "source", "tags"})


@pytest.mark.parametrize(("write", "name"), [(exported.as_csv, "a.csv"), (exported.as_jsonl, "a.jsonl")])
def test_an_export_imports_to_the_same_cases(write, name):
    cases = [Case(id="a", input=[{"role": "user", "content": "Hi"}], **RICH), Case(id="b", input="Plain")]
    documents = [case.model_dump_json() for case in cases]
    assert [case.model_dump_json() for case in read_case_file(write(documents), name).checked()] == documents
    assert b"follow_ups" not in write(documents[1:])


@pytest.mark.parametrize(
    "tools",
    [
        {"expected_tool_use": [{"tool_name": "refund", "tool_input": {"amount": 5}}]},
        {"expected_tools": [{"name": "refund", "input_parameters": {"amount": 5}, "output": "ok"}]},
        {"expectedTools": [{"name": "refund", "inputParameters": {"amount": 5}}]},
        {"expected_tool_calls": [{"id": "c", "function": {"name": "refund", "arguments": '{"amount": 5}'}}]},
        {"reference_tool_calls": "[{'name': 'refund', 'args': {'amount': 5}}]"},
        {"Expected Calls": REFUND, "expected_tools": "refund"},
    ],
)
def test_arguments_are_read_in_each_tools_shape(tools):
    assert only([{"input": "Q", **tools}]) == {
        "input": "Q",
        "expected_tools": ["refund"],
        "expected_calls": REFUND,
    }


def test_a_tools_definition_holds_no_arguments():
    defined = {"function": {"name": "refund", "parameters": {"type": "object", "properties": {}}}}
    assert only([{"input": "Q", "expected_tools": [defined]}]) == {"input": "Q", "expected_tools": ["refund"]}


def test_a_row_keeps_the_id_that_it_had_without_its_arguments():
    rows = [[{"input": "Q", "expected_tools": tools}] for tools in (["refund"], REFUND)]
    assert read(rows[0]).cases[0].id == read(rows[1]).cases[0].id
    assert read([{"input": "Q", "follow_ups": ["A"]}]).cases[0].id != read([{"input": "Q"}]).cases[0].id


@needs_public_data
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("adk-legacy.test.json", {"customer_id": "123"}),
        ("adk-evalset.test.json", {"email": "alice@example.com", "user_id": "user_a"}),
        ("deepeval-goldens.json", {"query": "Paris France population statistics"}),
    ],
)
def test_public_files_give_their_arguments(name, arguments):
    cases = read_case_file((PUBLIC / "cases" / name).read_bytes(), name).checked()
    assert next(case for case in cases if case.expected_calls).expected_calls[0].arguments == arguments


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('{"question_id": 1, "turns": ["Hi", "More"]}', "a.jsonl"),
        ('[{"turns": [{"role": "user", "content": "Hi"}, {"role": "user", "content": "More"}]}]', "a.json"),
        ("- Turns: [Hi, More]", "a.yaml"),
        ("My chats\n\nID;Turns\n1;['Hi', 'More']", "a.csv"),
        ("input,Follow-ups\nHi,More", "a.csv"),
    ],
)
def test_turns_give_the_input_and_its_follow_ups(content, name):
    played = {"input": "Hi", "expected_tools": [], "follow_ups": ["More"]}
    assert only(content, name) == only(content, name, **read(content, name).mapping) == played


def test_scripted_replies_are_kept_apart_and_named():
    turns = [
        {"role": role, "content": text} for role, text in (("user", "A"), ("assistant", "B"), ("user", "C"))
    ]
    file = read([{"turns": turns}])
    assert (file.cases[0].follow_ups, file.cases[0].metadata) == (["C"], {"turns": turns})
    assert "are not played" in file.warnings[0]


def test_a_turn_is_never_lost_to_the_spelling_of_its_role():
    def turns(role):
        return [{"turns": [{"role": "user", "content": "A"}, {"role": role, "content": "B"}]}]

    assert only(turns(" User "))["follow_ups"] == ["B"]
    with pytest.raises(Invalid, match="role 'customer'"):
        read(turns("customer")).checked()


def test_columns_of_these_names_that_hold_other_things_stay_metadata():
    other = {"turns": ["A", "B"], "checks": "tone, length", "follow_ups": 2}
    assert only([{"input": "Q", **other}])["metadata"] == other
    assert only([{"turns": ["A", "B"]}], input="turns")["input"] == ["A", "B"]
    assert "no column" in read([{"turns": 3}]).problems[0].message


def test_checks_are_read_as_people_type_them():
    typed = "input;checks\nQ;{'Type': 'Contains', 'Value': 'a', 'Ignore case': True}"
    assert only(typed, "a.csv")["checks"] == [{"type": "contains", "value": "a", "ignore_case": True}]


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ({"checks": [{"type": "regex", "value": "("}]}, r"checks\[0\].value: is not an RE2"),
        ({"checks": '[{"type": "equals"'}, "checks: is not valid JSON"),
        ({"expected_tools": [{"name": "a", "arguments": '{"x": '}]}, "arguments: must be an object"),
        ({"expected_tools": "look", "expected_calls": REFUND}, "names other tools"),
        ({"follow_ups": ["A", " "]}, "must not be empty"),
        ({"tags": [{"name": "a\0"}]}, "contains a NUL"),
        ({"expected_calls": [{"name": "a\0"}]}, "contains a NUL"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(row, says):
    with pytest.raises(Invalid, match=f"line 1, .*{says}"):
        read([{"input": "Q", **row}]).checked()


def test_a_cell_of_results_holds_whole_calls():
    content = "case_id;tool_calls;chat\na;['look', {'name': 'refund', 'args': {'amount': 5}}];web"
    [row] = read_result_file(content.encode(), "results.csv").one(None).rows
    assert (row.tools_called[0], row.tools_called[1].arguments, row.chat) == ("look", {"amount": 5}, None)
