"""Files of cases as teams and other tools keep them."""

import json

import pytest

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.files import Reading
from evalshelf.contracts.validation import parse
from evalshelf.formats.files.case_files import read_case_file
from tests.support.api import jsonl
from tests.support.data import RESULTS
from tests.support.workbooks import workbook

CHAT = [{"role": "user", "content": "Hi"}]


def read(content, name="a.csv", mapping=None, **reading):
    data = jsonl(content) if isinstance(content, list) else content
    return read_case_file(
        data if isinstance(data, bytes) else data.encode(), name, mapping, parse(Reading, reading)
    )


def one(*arguments, **options):
    [case] = read(*arguments, **options).checked()
    return case


def pairs(file):
    return [(case.input, case.reference) for case in file.checked()]


def test_a_file_without_a_header_is_told_and_can_be_read():
    text = "Where is it?,In transit\nRefund me,Done\n"
    assert "choose the header row: 0 for none" in read(text).problems[0].message
    assert "Line 1 was taken as the header" in read(text, mapping={"input": "Where is it?"}).warnings[0]
    both = [("Where is it?", "In transit"), ("Refund me", "Done")]
    assert pairs(read(text, header_row=0)) == pairs(read(workbook(*both), header_row=0)) == both
    assert one("q1;Hello, you;Hi\n", header_row=0).model_dump(include={"id", "input"}) == {
        "id": "q1",
        "input": "Hello, you",
    }
    assert one("a,b,c,d,e\n", mapping={"input": "column 4"}, header_row=0).input == "d"


def test_the_header_row_can_be_chosen():
    text = "input,made in March\n\nquestion,answer\nHi,Hello\n"
    assert pairs(read(text, header_row=3)) == [("Hi", "Hello")]
    with pytest.raises(Invalid, match="no row starts on line 2"):
        read(text, header_row=2)


@pytest.mark.parametrize(
    ("content", "reference"),
    [
        ("Questions,Answers\nHi,Hello\n", "Hello"),
        ("question,answer,truth\nHi,Hey,Hello\n", "Hello"),
        ([{"question": "Hi", "answers": ["Hello"]}], "Hello"),
        ([{"question": "Hi", "answer": ["a", "b"]}], ["a", "b"]),
        *(
            (content, {"any_of": ["a", "b c"]})
            for content in (
                [{"question": "Hi", "answers": ["a", "b c"]}],
                [{"question": "Hi", "answers": {"text": ["a", "b c", "a"], "answer_start": [0, 4, 0]}}],
                "question\tanswers\nHi\t['a', 'b c']\n",
                "question\tanswers\nHi\t['a' 'b c']\n",
            )
        ),
        ('{"questions": [{"question": "Hi", "answer": "Hello"}]}', "Hello"),
        ([{"item": {"question": "Hi", "expected_answer": "Hello"}}], "Hello"),
    ],
)
def test_further_names_for_inputs_and_references(content, reference):
    assert pairs(read(content, "a")) == [("Hi", reference)]


def test_an_instruction_with_an_optional_input_is_one_input():
    rows = [
        {"instruction": "Greet", "input": "", "output": "Hi"},
        {"instruction": "Shout", "input": "hi", "output": "HI"},
    ]
    for mapping in (None, {"input": "instruction"}):
        assert pairs(read(rows, "a.jsonl", mapping)) == [("Greet", "Hi"), ("Shout\n\nhi", "HI")]


def test_what_promptfoo_would_expand_or_transform_is_named():
    text = "- vars: {topic: [cats, dogs]}\n  options: {transform: x}\n  assert: [{type: equals, value: a}]"
    file = read(text, "a.yaml")
    assert file.checked()[0].checks == []
    assert "a list or a file://" in file.warnings[0] and "equals with such" in file.warnings[1]


def test_json_with_a_list_for_each_column():
    text = json.dumps({"question": ["Hi", "Bye"], "ground_truth": ["Hello", "Ciao"]})
    assert pairs(read(text, "a.json")) == [("Hi", "Hello"), ("Bye", "Ciao")]
    assert one(text, "a.jsonl").input == ["Hi", "Bye"]


def test_only_a_status_as_an_export_writes_it_archives():
    own = read("id,input,Status\na,x,Active\nb,y,Archived\n")
    assert [(case.status, case.metadata["Status"]) for case in own.cases] == [
        ("ACTIVE", "Active"),
        ("ACTIVE", "Archived"),
    ]
    ours = read("id,input,status\na,x,\nb,y,ARCHIVED\nc,z,ACTIVE\n")
    assert [case.status for case in ours.cases] == ["ACTIVE", "ARCHIVED", "ACTIVE"]
    assert ours.warnings == ["The column status archives 1 case, which pulls and runs leave out: b."]


@pytest.mark.parametrize(
    "tool",
    [
        {
            "type": "function",
            "function": {"name": "find", "parameters": {"type": "object", "properties": {}}},
        },
        {"name": "find", "input_schema": {"type": "object"}},
        {"name": "find", "description": "Finds an order", "parameters": {"id": {"type": "str"}}},
    ],
)
def test_tools_on_offer_are_not_expected(tool):
    case = one([{"input": "Hi", "tools": [tool]}], "a.jsonl")
    assert (case.expected_tools, case.metadata) == ([], {"tools": [tool]})
    assert one(f"input\ttools\nHi\t{json.dumps([tool])}\n").expected_tools == []


def test_a_chat_in_a_list_of_turns_is_the_chat():
    assert one([{"question": [CHAT]}], "a.jsonl").input == CHAT
    case = one([{"question": [CHAT, [{"role": "user", "content": "More"}]]}], "a.jsonl")
    assert (case.input, case.follow_ups) == (CHAT, ["More"])


def test_a_mapping_takes_a_dotted_path_and_the_rest_is_metadata():
    rows = [{"vars": {"ticket": {"text": "Hi", "lang": "en"}, "gold": "Hello"}, "log": CHAT}]
    case = one(rows, "a.jsonl", {"input": "vars.ticket.text", "reference": "Vars.Gold"})
    assert (case.input, case.reference, case.metadata) == (
        "Hi",
        "Hello",
        {"vars": {"ticket": {"lang": "en"}}, "log": CHAT},
    )
    assert one(rows, "a.jsonl", {"input": "log[0].content"}).input == "Hi"
    assert "vars.ticket.text" in read(rows, "a.jsonl").how.columns
    assert one('id\tdata\na\t{"q": "Hi"}\n', mapping={"input": "data.q"}).input == "Hi"
    with pytest.raises(Invalid, match=r"there is no column 'vars\.nope'"):
        read(rows, "a.jsonl", {"input": "vars.nope"})


@pytest.mark.parametrize("name", ["promptfoo/tests.csv", "promptfoo/promptfooconfig.yaml"])
def test_promptfoos_tests_bring_their_checks(name):
    file = read((RESULTS / name).read_bytes(), name)
    expected = json.loads((RESULTS / "expected.json").read_text())[name]["per_case"]
    for case, theirs in zip(file.checked(), expected, strict=True):
        *lacking, check = theirs["checks"]
        assert (case.id, case.input) == (theirs["description"], theirs["input"])
        assert case.metadata == theirs["metadata"] | ({"assert": lacking} if lacking else {})
        assert [("i" * own.ignore_case + own.type, own.value) for own in case.checks] == [
            (check["type"], check["value"])
        ]
        assert case.reference in (None, check["value"])
    assert ["javascript" in warning for warning in file.warnings] == [True] * name.endswith("yaml")


def test_a_lone_variable_is_the_input_and_the_kinds_that_we_lack_are_named():
    cells = ["not-icontains: sorry", "contains-all: a,b", "starts-with: $5.", "is-json", "Note: hi"]
    cells += ["llm-rubric: kind", "similar(0.8): hi", "regex: (?=a)", "file://check.js"]
    file = read("tweet\t__expected\n" + "".join(f"t{n}\t{cell}\n" for n, cell in enumerate(cells)))
    assert [case.input for case in file.checked()] == [f"t{n}" for n in range(9)]
    assert [check.model_dump() for case in file.cases for check in case.checks] == [
        {"type": "contains", "value": "sorry", "negate": True, "ignore_case": True},
        *({"type": "contains", "value": value} for value in "ab"),
        {"type": "regex", "value": r"^\$5\."},
        {"type": "json_schema", "value": {}},
        {"type": "equals", "value": "Note: hi"},
    ]
    assert "llm-rubric, similar, regex with such a value or option, file" in file.warnings[0]
    case = one("- vars: {city: Bern, land: CH}\n  assert: [{type: equals, value: '{{land}}'}]", "a.yaml")
    assert (case.input, case.checks[0].value) == ({"city": "Bern", "land": "CH"}, "CH")
    with pytest.raises(Invalid, match=r"keeps its tests in 'file://tests\.csv'"):
        read("prompts: [Hi]\nproviders: [echo]\ntests: file://tests.csv\n", "a.yaml")


def test_nan_in_an_optional_field_is_empty():
    file = read('{"input": "a", "reference": NaN, "tags": NaN, "status": NaN, "more": {"n": NaN}}', "a.jsonl")
    [case] = file.checked()
    assert (case.reference, case.tags, case.metadata) == (None, [], {"more": {"n": None}})
    assert file.warnings[0].startswith("NaN was read as empty: reference on line 1, tags on line 1")


@pytest.mark.parametrize(
    ("rows", "start"),
    [
        (
            "1,Hi,Hello,\n2,Hello, I want a refund,Refunds,\n3,Bye,Ciao,\n",
            "Line 3 has more cells than the header",
        ),
        ("2,1,000 dollars,Yes,\n", "Line 2 has more cells"),
        ('1,"Hi,Hello,x\n2,Bye,Ciao,y\n3,It is 5",Long,z\n', "Lines 2 to 4 look like several rows"),
        ("1,Hi,Hello,x,\n2,Bye,Ciao,y,\n", None),
        ('1,"Dear team,\nI paid 1,000, twice, sadly.\nThanks, Sam",Refund,x\n', None),
    ],
)
def test_a_slip_that_is_valid_csv_is_named_by_its_line(rows, start):
    warnings = read("id,input,reference,tags\n" + rows).warnings
    assert [warning.startswith(start) for warning in warnings] == [True] * bool(start)


@pytest.mark.parametrize(
    ("encoding", "name", "rows"),
    [
        (
            "cp1251",
            "Windows-1251",
            [("Как вернуть товар?", "В течение 30 дней"), ("Где мой заказ?", "В пути")],
        ),
        (
            "cp932",
            "Shift-JIS",
            [("注文はどこですか", "配送中です"), ("返品したいのですが", "30日以内なら可能です①")],
        ),
        ("gbk", "GB18030", [("我的订单在哪里", "在路上"), ("我要退款", "好的")]),
        ("cp1252", "Windows-1252", [("Où est ma commande ?", "Déjà expédiée")]),
    ],
)
def test_other_encodings_are_read_and_named(encoding, name, rows):
    data = ("input,reference\n" + "".join(f"{a},{b}\n" for a, b in rows)).encode(encoding)
    file = read(data)
    assert pairs(file) == pairs(read(data, encoding=file.how.encoding)) == rows
    assert f"was read as {name}." in file.warnings[0]


def test_the_users_encoding_stands_and_a_stray_byte_is_named():
    assert one("input\nPrzesyłka\n".encode("cp1250"), encoding="windows-1250").input == "Przesyłka"
    data = "input\nCafé, s’il vous plaît\n".replace(",", "").encode("utf-8-sig") + b"it\x92s\n"
    assert "utf-8 if it has only a stray byte" in read(data[3:]).warnings[0]
    file = read(data, encoding="utf-8")
    assert [case.input for case in file.checked()] == ["Café s’il vous plaît", "it\ufffds"]
    assert file.warnings == ["Bytes that are not utf-8 were read as \ufffd, first on line 3."]


@pytest.mark.parametrize("encoding", ["klingon", "base64", "punycode", "a\0"])
def test_what_is_no_encoding_is_refused(encoding):
    with pytest.raises(Invalid, match="encoding"):
        read("input\na\n", encoding=encoding)


# With the ids that sets hold for them.
STEADY = [
    ("question,answer,topic\nHi,Hello,chat\n", "a.csv"),
    ("question,__expected\nHi,Hello\n", "a.csv"),
    ('{"input": "Hi", "ideal": ["a", "b"], "tools": ["find"], "more": {"question": "x"}}', "a.jsonl"),
    ("- vars: {city: Bern, land: CH}\n", "a.yaml"),
    (workbook(["input", "reference"], ["Hi", 1.5]), "a.xlsx"),
]
IDS = [
    "case-dd5fa2156b51",
    "case-3c0b4343bdb8",
    "case-3663e29bf1c3",
    "case-f32dfc523ba0",
    "case-29c32accb1f9",
]


def test_a_file_that_read_right_keeps_its_generated_ids():
    assert [one(*file).id for file in STEADY] == IDS
