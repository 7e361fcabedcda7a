import pytest

from tests.support import otlp
from tests.support.api import SETS, cases, ok, refused, scores

CASE, CASES = f"{SETS}/core/case", f"{SETS}/core/cases"


def found(api, **query):
    return [case["id"] for case in ok(api.get(CASES, params=query))["results"]]


@pytest.mark.both_databases
def test_pages_give_each_case_once_in_order(api):
    ids = [f"c{n}" for n in range(120, 0, -1)]
    api.create(cases(*ids))
    pages = [ok(api.get(CASES))]
    while pages[-1]["next"]:
        pages.append(ok(api.get(pages[-1]["next"])))
    assert [case["id"] for page in pages for case in page["results"]] == ids
    assert [(page["count"], bool(page["previous"])) for page in pages] == [(120, False), *[(120, True)] * 2]
    refused(api.get(CASES, params={"limit": 201}), 422)
    refused(api.get(CASES, params={"page": 0}), 422)


@pytest.mark.parametrize("case_id", ["a/b", "50%", "a%2Fb", "q?x", "..", " a+b ", "退款 #1&x=2"])
def test_any_id_can_be_opened_edited_and_deleted(api, case_id):
    api.create(cases(case_id, "other"))
    api.edit(case_id, reference="new")
    assert ok(api.get(CASE, params={"id": case_id}))["reference"] == "new"
    ok(api.delete(CASE, params={"id": case_id}), 204)
    assert api.ids() == ["other"]


@pytest.mark.both_databases
def test_one_id_in_two_sets_is_two_cases(api):
    api.create(cases("a"))
    api.create(cases("a"), name="second")
    api.edit("a", input="changed")
    assert api.pull("second")["cases"][0]["input"] == "Question a"


@pytest.mark.both_databases
def test_an_edit_changes_what_it_names_and_keeps_the_place(api):
    api.create(cases("a", "b", reference="r", tags=["t"]))
    edited = api.edit("a", reference=None)
    assert "reference" not in edited and edited["tags"] == ["t"]
    assert api.ids() == ["a", "b"]
    assert api.edit("a", input=None) == edited
    refused(api.patch(CASE, params={"id": "z"}, json={}), 404)


@pytest.mark.both_databases
def test_archived_cases_leave_pulls_counts_and_exports_but_survive_a_replace(api):
    api.create(cases("a", "b"))
    api.edit("a", status="ARCHIVED")
    assert (api.ids(), api.pull()["case_count"]) == (["b"], 1)
    assert api.get(f"{SETS}/core/export").text.count("\n") == 1
    ok(api.put(f"{SETS}/core", json={"agent": "x", "cases": cases("c")}))
    assert found(api, status="ARCHIVED") == ["a"]
    api.edit("a", status="ACTIVE")
    assert sorted(api.ids()) == ["a", "c"]


def test_several_cases_change_in_one_revision_or_not_at_all(api):
    api.create(cases("a", "b", "c", tags=["old"]))
    refused(api.patch(CASES, json={"ids": ["a", "gone"], "add_tags": ["new"]}), 404)
    change = {"ids": ["a", "b"], "add_tags": ["new"], "remove_tags": ["old"]}
    assert ok(api.patch(CASES, json=change)) == {"changed": 2}
    assert (api.ids(tag="new"), api.ids(tag="old"), api.pull()["revision"]) == (["a", "b"], ["c"], 2)


@pytest.mark.both_databases
def test_search_and_filters(api):
    upload = {"kind": "upload"}
    api.create(
        [*cases("a", reference="Größe 100%"), *cases("b", tags=["x"], source=upload), *cases("c", "d")]
    )
    api.record("run", scores(a=1, b=0, c=[1, 0]))
    assert found(api, q="GRÖSSE") == found(api, q="%") == ["a"]
    assert found(api, q="input") == []
    assert found(api, tag="x") == found(api, source="upload") == found(api, result="fail") == ["b"]
    assert found(api, result="pass") == ["a", "c"]
    assert (found(api, result="flaky"), found(api, result="unscored")) == (["c"], ["d"])


def test_including_the_trace_needs_its_scope(tenant, api):
    api.spans(otlp.agent(1, "Asked", "Answered"))
    api.create(cases("a", source={"kind": "trace", "trace_id": otlp.trace_id(1)}))
    [case] = ok(api.get(CASES, params={"include_trace": "true"}))["results"]
    assert (case["trace_input"], case["trace_output"]) == ("Asked", "Answered")
    refused(tenant.api("evals:read").get(CASES, params={"include_trace": "true"}), 403)


@pytest.mark.both_databases
def test_a_case_shows_its_results_across_runs(api):
    api.create(cases("a"))
    api.record("first", scores(a=1))
    api.edit("a", input="harder")
    api.record("second", scores(a=0))
    items = ok(api.get(f"{CASE}/results?id=a"))["items"]
    shown = [(item["run"]["run_id"], item["result"]["failing"], item["edited_since"]) for item in items]
    assert shown == [("second", 1, False), ("first", 0, True)]
