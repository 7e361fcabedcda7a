import pytest

from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, scores
from tests.support.planted import as_rows, trial

IDS = [f"c{n:02}" for n in range(40)]
PAIR = {"baseline": "a", "candidate": "b"}


@pytest.fixture
def runs(api):
    """Six skip a tool in their second trial, four are French, one just fails, and one is new."""
    api.create([*cases(*IDS[:6], *IDS[10:], "new"), *cases(*IDS[6:10], metadata={"language": "fr"})])
    fine = {case: [trial(1, ["lookup", "refund"], output=f"Done {case}")] * 2 for case in IDS}
    skipping = {
        case: [trial(1, ["lookup", "refund"]), trial(0, ["refund"], output=f"Oops {case}")]
        for case in IDS[:6]
    }
    api.record("a", as_rows(fine))
    api.record("b", as_rows(fine | skipping | {case: [trial(0)] * 2 for case in [*IDS[6:11], "new"]}))


@pytest.mark.both_databases
def test_causes_come_on_the_first_page_with_an_example_each(api, runs):
    found = api.compare(examples=3)
    assert [(cause["id"], cause["case_ids"], cause["others"]) for cause in found["causes"]] == [
        ("tool_skipped:lookup", IDS[:6], 0),
        ("tag:language=fr", IDS[6:10], 0),
    ]
    assert (found["unexplained"], found["unexplained_ids"], found["counts"]["regression"]) == (
        2,
        ["c10", "new"],
        12,
    )
    example = found["causes"][0]["example"]
    assert (example["input"], example["baseline"]["output"], example["candidate"]["output"]) == (
        "Question c00",
        "Done c00",
        "Oops c00",
    )
    assert [one["case_id"] for one in found["examples"]] == ["c10", "new", "c07"]
    for query in ({"causes": False}, {"page": 2, "limit": 5}):
        assert [api.compare(**query)[key] for key in ("causes", "unexplained")] == [None, None]
    assert [api.compare("a", "a")[key] for key in ("causes", "unexplained")] == [[], 0]


def test_a_cause_filters_the_cases_and_can_be_saved(api, runs):
    def listed(**query):
        return [case["case_id"] for case in api.compare(**query)["cases"]["results"]]

    assert listed(cause="tool_skipped:lookup", page=2, limit=4) == IDS[4:6]
    assert (listed(cause="unexplained"), listed(cause="other")) == (["c10", "new"], [])
    save = f"{EVALS}/compare/save-regressions"
    ok(api.post(save, json=PAIR | {"cause": "lookup", "name": "skips"}), 201)
    assert api.ids("skips") == IDS[:6]
    assert "tag:language=fr" in refused(api.post(save, json=PAIR | {"cause": "other"}), 422)["error"]


def test_what_only_traces_show_is_for_those_who_may_read_them(api, tenant):
    for run_id, first in (("a", 100), ("b", 200)):
        rows = scores(**{case: float(run_id == "a" or n > 7) for n, case in enumerate(IDS[:20])})
        api.record(run_id, [row | {"trace_id": otlp.trace_id(first + n)} for n, row in enumerate(rows)])
        answers = [f"Fine {n}" if row["score"] else "The secret is 7" for n, row in enumerate(rows)]
        api.spans(*(otlp.agent(first + n, answer=answer) for n, answer in enumerate(answers)))
    assert api.compare()["causes"][0]["subject"] == "The secret is 7"
    assert "secret" not in str(tenant.api("evals:read").compare(examples=20))


def test_a_judges_faults_are_no_cause(api):
    api.record("a", [row | {"output": row["case_id"]} for row in scores(**dict.fromkeys(IDS, 1))])
    api.record("b", [{"case_id": case, "name": "correct", "error": "429", "output": "Same"} for case in IDS])
    assert api.compare()["causes"] == []
