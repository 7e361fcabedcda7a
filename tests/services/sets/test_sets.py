import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import SETS, cases, ok, refused

CORE = f"{SETS}/core"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def test_a_created_set_reads_back_with_defaults(api):
    full = {
        "id": "edge-01",
        "input": "I was charged twice",
        "expected_tools": ["lookup_order", "issue_refund"],
        "reference": "Refunds it.",
        "tags": ["refunds"],
        "source": {"kind": "trace", "trace_id": TRACE.upper()},
    }
    body = {"name": "core", "agent": "a", "description": "d", "cases": [full, {"id": "b", "input": "x"}]}
    response = api.post(SETS, json=body)
    created = ok(response, 201)
    assert ok(api.get(response.headers["Location"])) == created
    assert (created["case_count"], created["revision"], created["description"]) == (2, 1, "d")
    assert created["cases"] == [
        full | {"source": {"kind": "trace", "trace_id": TRACE}},
        {"id": "b", "input": "x", "expected_tools": [], "tags": [], "source": {"kind": "hand_written"}},
    ]


@pytest.mark.both_databases
def test_the_list_is_ordered_by_name_and_counts_sources(api):
    api.create(cases("1") + cases("2", "3", source={"kind": "upload"}), name="b")
    api.create(name="a-1", agent="other")
    items = ok(api.get(SETS))["items"]
    assert [item["name"] for item in items] == ["a-1", "b"]
    assert items[1]["sources"] == {"trace": 0, "upload": 2, "hand_written": 1}
    assert "cases" not in items[1] and "description" not in items[1]
    for query in ({"name": "A-"}, {"agent": "other"}):
        assert [item["name"] for item in ok(api.get(SETS, params=query))["items"]] == ["a-1"]


@pytest.mark.both_databases
def test_the_list_filters_by_creator(tenant, api):
    admin = tenant.session("admin")
    admin.create(name="mine")
    api.create(name="theirs")
    [item] = ok(api.get(SETS, params={"user_email": admin.email}))["items"]
    assert (item["name"], item["username"]) == ("mine", admin.email)


def test_a_taken_name_is_a_conflict(api):
    api.create(cases("a"))
    assert refused(api.post(SETS, json={"name": "core", "agent": "a"}), 409)["errorType"] == "conflict"
    assert api.ids() == ["a"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"name": "Upper"}, "name"),
        ({"name": "-dash"}, "name"),
        ({"name": "newline\n"}, "name"),
        ({"name": "x" * 129}, "name"),
        ({"agent": " "}, "agent"),
        ({"cases": cases("a", "a")}, "cases"),
        ({"cases": cases("")}, "cases[0].id"),
        ({"cases": cases("x" * 129)}, "cases[0].id"),
        ({"cases": [{"id": "a"}]}, "cases[0].input"),
        ({"cases": cases("a", source={"kind": "trace", "trace_id": "abc"})}, "cases[0].source.trace_id"),
        ({"cases": cases("a", source={"kind": "trace"})}, "cases[0].source"),
        ({"cases": cases("a", refrence="x")}, "cases[0].refrence"),
        ({"cases": cases("a", reference="a\0b")}, "cases[0].reference"),
        ({"cases": cases("a", reference="\ud83d")}, "cases[0].reference"),
        ({"cases": cases("a", reference={"n": float("nan")})}, "cases[0].reference.n"),
    ],
)
def test_an_invalid_body_names_its_field_and_stores_nothing(api, change, field):
    error = refused(api.post(SETS, content=json.dumps({"name": "core", "agent": "a"} | change)), 422)
    assert (error["errorType"], error["details"][0]["field"]) == ("invalid", field)
    assert ok(api.get(SETS))["items"] == []


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe\xfd"])
def test_a_body_that_is_not_json_is_bad_data(api, body):
    assert refused(api.post(SETS, content=body), 400)["errorType"] == "bad_data"


@pytest.mark.both_databases
def test_each_limit_is_stated_when_it_refuses(api):
    big = b" " * (32 * 2**20 + 1)
    assert "32 MiB" in refused(api.post(SETS, content=big), 413)["error"]
    zipped = api.post(SETS, content=gzip.compress(big), headers={"Content-Encoding": "gzip"})
    assert "32 MiB" in refused(zipped, 413)["error"]
    for depth in (70, 100_000):
        deep = '{"name": "a", "agent": "a", "metadata": {"a": ' + "[" * depth + "]" * depth + "}}"
        assert "64 levels" in refused(api.post(SETS, content=deep), 422)["error"]
    many = cases(*map(str, range(10_001)))
    assert "10,000" in refused(api.post(SETS, json={"name": "a", "agent": "a", "cases": many}), 422)["error"]
    api.create(many[1:])
    assert "10,000" in refused(api.post(f"{CORE}/cases", json={"cases": many[:1]}), 422)["error"]


def test_unknown_addresses_and_methods_use_the_envelope(api):
    assert refused(api.get(CORE), 404)["errorType"] == "not_found"
    refused(api.get("/api/v1/nothing"), 404)
    refused(api.get(f"{SETS}/a%00b"), 404)
    refused(api.patch(SETS), 405)


def test_replace_changes_everything_and_never_creates(api):
    body = {"name": "core", "agent": "new", "cases": cases("c", "a")}
    refused(api.put(CORE, json=body), 404)
    api.create(cases("a", "b"), description="old")
    refused(api.put(CORE, json=body | {"name": "other"}), 422)
    replaced = ok(api.put(CORE, json=body))
    assert (replaced["agent"], replaced["revision"], api.ids()) == ("new", 2, ["c", "a"])
    assert "description" not in replaced


def test_a_pulled_set_can_be_sent_back_and_makes_no_revision(api):
    created = api.create(cases("a", "b"), metadata={"team": "x"})
    assert ok(api.put(CORE, json=created)) == created


def test_append_reports_and_keeps_ids_that_are_present(api):
    api.create(cases("a"))
    answer = ok(api.post(f"{CORE}/cases", json={"cases": cases("a", "b", tags=["new"])}))
    assert answer == {"added": 1, "already_present": 1, "added_ids": ["b"], "already_present_ids": ["a"]}
    assert [case["tags"] for case in api.pull()["cases"]] == [[], ["new"]]
    ok(api.post(f"{CORE}/cases", json={"cases": cases("b")}))
    assert api.pull()["revision"] == 2


@pytest.mark.both_databases
def test_of_many_clients_that_append_one_id_only_one_adds_it(api):
    api.create()
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: ok(api.post(f"{CORE}/cases", json={"cases": cases("a")})), range(8))
    assert sorted((a["added"], a["already_present"]) for a in answers) == [(0, 1)] * 7 + [(1, 0)]
    assert api.ids() == ["a"]


@pytest.mark.both_databases
def test_delete_frees_the_name(api):
    api.create(cases("a"))
    ok(api.delete(CORE), 204)
    refused(api.delete(CORE), 404)
    assert api.create()["revision"] == 1


def test_links_offer_writes_only_to_those_who_may_write(tenant, api):
    links = api.create()["_links"]
    assert links == {
        "self": {"href": CORE},
        "replace": {"href": CORE, "method": "PUT"},
        "delete": {"href": CORE, "method": "DELETE"},
        "append_cases": {"href": f"{CORE}/cases", "method": "POST"},
        "append_cases_from_traces": {"href": f"{CORE}/cases/from-traces", "method": "POST"},
    }
    for reader in (tenant.api("evals:read"), tenant.session("member")):
        assert list(reader.pull()["_links"]) == list(ok(reader.get(SETS))["_links"]) == ["self"]


def test_a_stale_etag_is_refused(api):
    api.create(cases("a"))
    etag = {"If-Match": api.get(CORE).headers["ETag"]}
    ok(api.post(f"{CORE}/cases", json={"cases": cases("b")}, headers=etag))
    for response in (
        api.put(CORE, json={"agent": "a"}, headers=etag),
        api.delete(CORE, headers=etag),
        api.post(f"{CORE}/cases", json={"cases": cases("c")}, headers=etag),
        api.patch(f"{CORE}/case?id=a", json={"input": "x"}, headers=etag),
    ):
        assert refused(response, 412)["errorType"] == "precondition_failed"
    assert api.pull()["revision"] == 2


@pytest.mark.both_databases
def test_large_integers_keep_every_digit(api):
    api.create([{"id": "a", "input": {"order": 9007199254740993, "more": 10**30}}])
    for path in (CORE, f"{CORE}/export", f"{CORE}/export?format=csv", "/evals/sets/core/case?id=a"):
        text = api.get(path).text
        assert "9007199254740993" in text and str(10**30) in text
