import json

import pytest

from tests.support.api import SETS, cases, jsonl, ok, refused
from tests.support.data import PUBLIC, needs_public_data
from tests.support.workbooks import Shown, workbook

CSV = "Question,Gold,Topic\nWhere is it?,In transit,shipping\nRefund me,Done,refunds\n"


def test_a_second_upload_of_a_file_without_ids_adds_nothing(api):
    api.create()
    first = ok(api.upload(CSV))
    assert (first["added"], first["mapping"]) == (2, {"input": "Question"})
    assert first["preview"][0]["source"] == {"kind": "upload"}
    assert ok(api.upload(CSV))["already_present"] == 2


def test_a_dry_run_previews_a_chosen_mapping_and_stores_nothing(api):
    api.create()
    answer = ok(api.upload(CSV, mapping=json.dumps({"reference": "Gold", "tags": "Topic"}), dry_run="true"))
    assert [(case["reference"], case["tags"]) for case in answer["preview"]] == [
        ("In transit", ["shipping"]),
        ("Done", ["refunds"]),
    ]
    assert (answer["added"], api.ids()) == (2, [])


@pytest.mark.parametrize("mapping", ["{", "[1]", '{"input": "Nope"}', '{"colour": "Gold"}'])
def test_a_bad_mapping_is_refused(api, mapping):
    api.create()
    assert "mapping" in refused(api.upload(CSV, mapping=mapping), 422)["error"]


def test_every_broken_line_is_listed_and_nothing_is_stored(api):
    api.create()
    lines = jsonl(cases(*map(str, range(40)))).splitlines()
    lines[29], lines[35] = '{"id": "x", "input": ', '{"id": "n", "input": "a\\u0000b"}'
    details = refused(api.upload("\n".join(lines), "cases.jsonl"), 422)["details"]
    assert [(detail["line"], detail.get("field")) for detail in details] == [(30, None), (36, "input")]
    assert api.ids() == []


def test_a_request_without_a_file_says_so(api):
    api.create()
    for options in ({"data": {"dry_run": "true"}}, {"json": {}}, {"files": {"other": ("a.csv", CSV)}}):
        assert "file" in refused(api.post(f"{SETS}/core/cases/upload", **options), 422)["error"]


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_an_export_imports_to_the_same_cases(api, kind):
    awkward = {
        "tags": ["a,b", "c;d"],
        "expected_tools": ["find", "find", "refund"],
        "reference": "=1+1",
        "metadata": {"n": 1},
        "source": {"kind": "trace", "trace_id": "ab" * 16},
    }
    original = api.create([{"id": "0042", "input": 'two "lines"\n退款 😀', **awkward}, *cases("plain")])
    export = api.get(f"{SETS}/core/export", params={"format": kind})
    assert f"core.{kind}" in export.headers["Content-Disposition"]
    api.create(name="copy")
    ok(api.upload(export.content, f"core.{kind}", "copy"))
    assert api.pull("copy")["cases"] == original["cases"]


@needs_public_data
def test_other_tools_files_import_with_no_mapping(api):
    for number, (name, expected) in enumerate(
        json.loads((PUBLIC / "cases/expected.json").read_text()).items()
    ):
        api.create(name=str(number))
        ok(api.upload((PUBLIC / "cases" / name).read_bytes(), name, str(number)))
        stored = api.pull(str(number))["cases"]
        assert len(stored) == expected["rows"], name
        for case, wanted in ((stored[0], expected["first"]), (stored[-1], expected["last"])):
            assert {field: case.get(field) for field in wanted} == wanted, name


OTHERS = "id,input\n1,Question 1\n2,Another\n3,Yet another\n4,New\n"


def inputs(api):
    return {case["id"]: case["input"] for case in api.pull()["cases"]}


def test_other_cases_under_the_sets_ids_are_skipped_with_a_warning(api):
    api.create(cases("1", "2", "3", tags=["kept"]))
    answer = ok(api.upload(OTHERS))
    assert (answer["added_ids"], answer["already_present"], answer["differing_ids"]) == (["4"], 3, ["2", "3"])
    assert answer["warnings"][0].startswith("2 cases differ from what the set holds under the same id")
    assert inputs(api)["2"] == "Question 2"


def test_they_can_replace_the_sets(api):
    api.create(cases("1", "2", "3", tags=["kept"], checks=[{"type": "contains", "value": "old"}]))
    assert ok(api.upload(OTHERS, on_conflict="replace", dry_run="true"))["replaced"] == 2
    assert api.pull()["revision"] == 1
    ok(api.upload(OTHERS, on_conflict="replace"))
    assert inputs(api) == {"1": "Question 1", "2": "Another", "3": "Yet another", "4": "New"}
    assert ["checks" in case for case in api.pull()["cases"]] == [True, False, False, False]
    ok(api.upload("id,input,reference\n1,Question 1,Yes\n", on_conflict="replace"))
    first = api.pull()["cases"][0]
    assert (first["reference"], first["tags"], api.pull()["revision"]) == ("Yes", ["kept"], 3)


def test_they_can_be_added_under_new_ids_once(api):
    api.create(cases("1", "2", "3"))
    new_ids = ok(api.upload(OTHERS, on_conflict="add"))["new_ids"]
    assert (inputs(api)[new_ids["2"]], inputs(api)["2"], len(inputs(api))) == ("Another", "Question 2", 6)
    assert ok(api.upload(OTHERS, on_conflict="add"))["added"] == 0
    refused(api.upload(OTHERS, on_conflict="merge"), 422)


@pytest.mark.parametrize(
    ("once", "content"),
    [
        ("Hi", "input,Answers\nHi,Hello\n"),
        ("0.15", workbook(["input"], [Shown(0.15, "0%")])),
        ({"tweet": "Hi"}, '{"vars": {"tweet": "Hi"}}'),
        (
            "Где мой заказ? Как вернуть товар?".encode("cp1251").decode("cp1252"),
            "input\nГде мой заказ? Как вернуть товар?".encode("cp1251"),
        ),
    ],
    ids=["header", "format", "variable", "encoding"],
)
def test_a_corrected_reading_warns_that_the_set_holds_those_inputs(api, once, content):
    api.create([{"id": "earlier", "input": once}])
    assert "already, under another id: earlier." in ok(api.upload(content, dry_run="true"))["warnings"][-1]


def test_the_way_of_reading_can_be_chosen(api):
    api.create()
    answer = ok(api.upload("Przesyłka,Tak\n".encode("cp1250"), header_row="0", encoding="cp1250"))
    assert (answer["header_row"], answer["encoding"], answer["preview"][0]["input"]) == (
        0,
        "cp1250",
        "Przesyłka",
    )
    assert ok(api.upload(workbook(["input"], ["Hi"]), sheet="sheet"))["sheet"] == "Sheet"
