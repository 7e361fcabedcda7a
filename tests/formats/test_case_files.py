import contextlib
import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.contracts.cases import Case
from evalshelf.contracts.errors import Invalid, TooLarge
from evalshelf.formats.files.case_files import read_case_file
from evalshelf.formats.files.reader import read_table
from evalshelf.formats.files.set_files import read_set_file
from evalshelf.formats.files.table import Shape
from tests.support import exported
from tests.support.data import PUBLIC, needs_public_data
from tests.support.workbooks import workbook

CLEAN = 'id,input,reference,tags\na,"Café, s’il vous plaît",Oui,x\nb,Thé,,y\n'
ROWS = [
    {"id": "a", "input": "Café, s’il vous plaît", "reference": "Oui", "tags": ["x"]},
    {"id": "b", "input": "Thé", "tags": ["y"]},
]
SEMICOLONS = "id;input;reference;tags\na;Café, s’il vous plaît;Oui;x\nb;Thé;;y\n"


def read(content, name="cases.csv", **mapping):
    return read_case_file(
        content if isinstance(content, bytes) else content.encode(), name, mapping
    ).checked()


def problems(content, name="cases.csv"):
    with pytest.raises(Invalid) as error:
        read(content, name)
    return [str(detail) for detail in error.value.details] or [error.value.message]


SAME_CASES = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": SEMICOLONS,
    "hint.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "title.csv": "Support cases, March\n\n" + CLEAN,
    "padded-title.csv": "Support cases,,,\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n", "\n,,,\n\n"),
    "names.csv": CLEAN.replace("id,input,reference,tags", "ID, Question, Expected Output, TAGS"),
    "lines.jsonl": "\n\n".join(map(json.dumps, ROWS)),
    "lines.json": "\n".join(map(json.dumps, ROWS)),
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"name": "x", "cases": ROWS}),
    "jq.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "list.yaml": "- id: a\n  input: Café, s’il vous plaît\n  reference: Oui\n  tags: x\n"
    "- {id: b, input: Thé, tags: [y]}",
    "sheet.xlsx": workbook(["Title"], [], *(line.split(";") for line in SEMICOLONS.splitlines())),
}


@pytest.mark.parametrize("name", SAME_CASES)
def test_a_file_as_people_save_it_gives_the_clean_files_cases(name):
    assert read(SAME_CASES[name], name) == [Case(**row, source={"kind": "upload"}) for row in ROWS]


@pytest.mark.parametrize("text", ["20°", "\x80", "a\u200b", "£5", "退款 😀"])
def test_a_few_characters_of_utf8_are_not_taken_for_another_encoding(text):
    assert read(f"input\n{text}")[0].input == text


@pytest.mark.parametrize("text", ["Größe", "naïve", "€20", "it’s", "½", "°C", "œuf"])
def test_nor_are_a_few_of_windows_1252(text):
    assert read(f"input\n{text}".encode("cp1252"))[0].input == text


def test_an_accent_late_in_a_long_file_is_read():
    content = "input\n" + "".join(f"{n} {'word ' * 200}\n" for n in range(300)) + "Café"
    for encoding in ("utf-8", "cp1252"):
        assert read(content.encode(encoding))[-1].input == "Café"


def test_a_terminals_colours_do_not_make_a_file_binary():
    assert read("input\n\x1b[31mé\x1b[0m")[0].input == "\x1b[31mé\x1b[0m"


def test_cells_stay_the_text_that_they_are():
    found = read("id,input,reference\n0042,NaN,None\n42,N/A,1.10\n")
    assert [(c.id, c.input, c.reference) for c in found] == [("0042", "NaN", "None"), ("42", "N/A", "1.10")]
    [case] = read("- id: 0042\n  input: no\n  reference: 1.10", "cases.yaml")
    assert (case.id, case.input, case.reference) == ("0042", "no", "1.10")
    [case] = read(workbook(["id", "input"], [42, 7]), "cases.xlsx")
    assert (case.id, case.input) == ("42", "7")


def test_a_line_separator_inside_a_string_does_not_end_the_line():
    assert [case.input for case in read('{"input": "a\u2028b"}\n{"input": "c"}', "a.jsonl")] == [
        "a\u2028b",
        "c",
    ]


@pytest.mark.parametrize(
    ("name", "content", "start"),
    [
        (
            "a.csv",
            "input,reference\nHello, I want a refund,Refunds\n",
            "line 2: has an extra cell, 'Refunds'",
        ),
        ("a.csv", 'input,reference\nfine,x\n"open,x\n', "line 3: has a quote that is not closed"),
        ("a.csv", "id,input\na,x\na,y\n", "line 3, id: 'a' is also the id on line 2"),
        ("a.csv", "id,input\na,\n", "line 2, input: is required"),
        ("a.csv", "input,Input\na,b\n", "line 1, Input: is the name of two columns"),
        (
            "a.csv",
            "colour,size\nred,1\n",
            "input: no column was found for it. The columns found are: colour, size",
        ),
        ("a.csv", "", "The file holds no cases"),
        ("a.jsonl", '{"id":"n","input":"a\\u0000b"}', "line 1, input: contains a NUL"),
        ("a.jsonl", '\n{"id":"n","input":"\\ud83d"}', "line 2, input: contains a lone surrogate"),
        ("a.jsonl", '{"input": NaN}', "line 1, input: must be a finite number"),
        ("a.json", '[\n{"input": "a"},\n"text"\n]', "line 3: must be an object"),
        ("a.yaml", "- input: a\n- input: [b\n", "line 3: is not valid YAML"),
        ("a.xlsx", b"PK\x03\x04broken", "The file is not a readable xlsx"),
        pytest.param(
            "a.csv", "input\n" + "x\n" * 10_001, "The file has more than the limit of 10,000", id="long"
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, start):
    [problem] = problems(content, name)
    assert problem.startswith(start)


def test_the_best_column_is_the_reference_and_the_rest_is_metadata():
    [case] = read("question,answer,ground_truth,actual_output\nq,a,g,o\n")
    assert (case.reference, case.metadata) == ("g", {"answer": "a", "actual_output": "o"})
    assert read("question,answer\nq,a\n")[0].reference == "a"
    assert read("question,actual_output\nq,a\n")[0].reference is None
    [case] = read("input_text,output_text\nq,a\n")
    assert (case.input, case.reference) == ("q", "a")
    assert read("question,answer\nq,a\n", reference=None)[0].metadata == {"answer": "a"}


@pytest.mark.parametrize(
    "cell", ["a, b", "a;b", "a -> b", '["a","b"]', "['a', 'b']", '[{"name":"a"},{"name":"b"}]']
)
def test_tools_in_a_cell(cell):
    assert read(f"input\ttools\nq\t{cell}\n", "a.tsv")[0].expected_tools == ["a", "b"]


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("a.csv", "id,input\na,Say ```\n"),
        ("a.jsonl", '{"id": "a", "input": "Say ```"}\n'),
        ("a.json", '[{"id": "a", "input": "Say ```"}]\n'),
        ("a.yaml", "- id: a\n  input: Say ```\n"),
    ],
)
@pytest.mark.parametrize("fence", ["```csv\n{}```", "\n~~~~\r\n{}~~~~\r\n\r\n"])
def test_a_code_fence_around_a_file_is_no_part_of_it(filename, text, fence):
    file = read_case_file(fence.format(text).encode(), filename)
    assert ([(case.id, case.input) for case in file.cases], file.warnings) == ([("a", "Say ```")], [])


def test_a_set_file_in_a_code_fence_keeps_its_own_fields():
    fields, file = read_set_file(b"```yaml\nagent: bot\ncases:\n- input: Hi\n```\n", "set.yaml", {})
    assert (fields, [case.input for case in file.cases]) == ({"agent": "bot"}, ["Hi"])


def test_ids_come_from_the_content_and_identical_rows_stay_apart():
    first, second, other = read("input\nsame\nsame\nother\n")
    assert first.id != second.id
    assert [case.id for case in read("input\nother\nsame\n")] == [other.id, first.id]


def test_rows_with_neither_input_nor_id_are_counted():
    file = read_case_file(b"input,note\nq,\n,Total\n", "a.csv")
    assert (len(file.cases), file.warnings) == (1, ["Skipped 1 row with neither an input nor an id."])


def test_yaml_aliases_cannot_fill_memory():
    levels = "".join(f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(12))
    with pytest.raises(TooLarge):
        read("k0: &k0 x\n" + levels, "a.yaml")


text = st.text(
    st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=12
) | st.sampled_from(
    ["=1+1", "-1", "@x", " a ", "input", "id", '"', "[1]", "null", "a\r\nb", "a,b;c\td", "'=x", "\ufeff"]
)
scalar = text | st.integers() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False)
value = st.recursive(
    scalar, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3), max_leaves=5
)
case = st.builds(
    Case,
    id=text.filter(bool),
    input=value,
    reference=st.none() | value,
    expected_tools=st.lists(text, max_size=3),
    tags=st.lists(text, max_size=3),
    metadata=st.none() | st.dictionaries(text, value, min_size=1, max_size=2),
)


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
@given(st.lists(case, min_size=1, max_size=4, unique_by=lambda case: case.id))
def test_export_then_import_changes_nothing(kind, cases):
    documents = [case.model_dump_json() for case in cases]
    content = getattr(exported, f"as_{kind}")(documents)
    assert [case.model_dump_json() for case in read(content, f"set.{kind}")] == documents


@given(st.lists(case, min_size=1, max_size=3))
def test_no_exported_cell_starts_a_formula(cases):
    content = exported.as_csv(case.model_dump_json() for case in cases).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(content, newline="")) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@", "\t", "\r"))]
    assert all(isinstance(json.loads(cell), int | float) for cell in cells if cell.startswith("-"))


@given(st.sampled_from(list(SAME_CASES)), st.integers(0, 120), st.binary(max_size=6), st.integers(0, 9))
def test_a_damaged_file_is_read_or_refused_and_never_crashes_the_reader(name, at, junk, cut):
    content = SAME_CASES[name] if isinstance(SAME_CASES[name], bytes) else SAME_CASES[name].encode()
    with contextlib.suppress(Invalid):
        assert all(case.input is not None for case in read(content[:at] + junk + content[at + cut :], name))


@needs_public_data
def test_the_csv_spectrum_parses_to_its_expected_values():
    files = sorted((PUBLIC / "csv/csvs").iterdir())
    assert files
    for file in files:
        table = read_table(file.read_bytes(), file.name, Shape(frozenset(), frozenset(), 100, ""))
        found = [{column: row.cells.get(column, "") for column in table.columns} for row in table.rows]
        assert found == json.loads((PUBLIC / "csv/json" / f"{file.stem}.json").read_bytes()), file.name
