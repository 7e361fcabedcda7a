import json

import pytest

from tests.support.api import SETS, cases, jsonl, ok, refused
from tests.support.data import PUBLIC, needs_public_data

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
