import json

import pytest

from tests.support.api import EVALS, SETS, cases, ok, refused, run_path
from tests.support.data import RESULTS

EXPECTED = {
    name: said for name, said in json.loads((RESULTS / "expected.json").read_text()).items() if "runs" in said
}
WIDE = "question,answer,quality,notes\nQuestion a,Yes,0.9,fine\nQuestion b,No,0.2,\n"


def send(api, run_id, content, status=201, **query):
    data = (RESULTS / content).read_bytes() if content in EXPECTED else content
    return ok(api.send_results(run_id, data, "application/octet-stream", **query), status)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "two-providers" not in name])
def test_another_tools_file_gives_that_tools_figures(api, name):
    [theirs], moved = EXPECTED[name]["runs"], EXPECTED[name].get("regressions")
    if moved:
        send(api, "a", moved["baseline"], create_set=True)
    run = send(api, "b", name, create_set=True)
    crashes = theirs["agent_errors"]
    assert (run["cases"], run["trials"], run["agent_errors"]) == (theirs["cases"], theirs["trials"], crashes)
    assert {evaluator["name"] for evaluator in run["evaluators"]} == theirs["evaluators"].keys()
    for ours in run["evaluators"]:
        # Those tools leave a crash out, and here it is a failure with a score of 0.
        figures = theirs["evaluators"][ours["name"]]
        scored = figures["passed"] + figures["failed"]
        assert (ours["passes"], ours["failures"]) == (figures["passed"], figures["failed"] + crashes)
        assert ours["errors"] == (0 if crashes else figures.get("errors", 0))
        assert ours["mean"] == pytest.approx(figures["mean"] * scored / (scored + crashes), abs=1e-5)
    trial = api.trials("b")[0]
    assert trial["input"] and trial["output"]
    if moved:
        saved = ok(
            api.post(f"{EVALS}/compare/save-regressions", json={"baseline": "a", "candidate": "b"}), 201
        )
        assert {case["input"] for case in saved["cases"]} == {
            *moved["regressed"],
            *moved["passed_before_and_now_agent_error"],
        }


def test_a_file_of_several_providers_needs_a_variant(api):
    for variant in ({}, {"variant": "support-v3"}):
        error = send(api, "a", "promptfoo/two-providers.json", 400, **variant)
        assert [detail["message"] for detail in error["details"]] == ["support-v1", "support-v2"]
    assert send(api, "a", "promptfoo/two-providers.json", variant="support-v2")["agent_errors"] == 1
    assert "no variants" in send(api, "b", WIDE, 400, variant="x")["error"]


@pytest.mark.both_databases
def test_a_dry_run_shows_the_reading_and_stores_nothing(api):
    shown = send(api, "a", WIDE, 200, dry_run=True, create_set=True)
    assert shown["mapping"] == {"input": "question", "output": "answer", "score_quality": "quality"}
    assert (shown["left_out"], shown["warnings"]) == (["notes"], ["Columns left out: notes."])
    assert (shown["pass_rate"], shown["created_set"], shown["preview"][1]["score"]) == (0.5, True, 0.2)
    assert shown["metrics"] == [
        {"name": "quality", "decided_by": "threshold", "pass_threshold": 0.5, "higher_is_better": True}
        | {"lowest": 0.2, "highest": 0.9}
    ]
    target = {"agent": "x", "version": "1", "set": "core"}
    form = {"dry_run": "true", "mapping": json.dumps({"score_good": "quality"})}
    shown = ok(api.post(f"{EVALS}/results", params=target, files={"file": ("r.csv", WIDE)}, data=form))
    assert shown["evaluators"][0]["name"] == "good"
    assert ok(api.get(SETS))["items"] == ok(api.get(f"{EVALS}/runs"))["results"] == []
    assert ok(api.get(f"{EVALS}/evaluators"))["items"] == []


@pytest.mark.parametrize(
    ("mapping", "status"), [("{", 422), ('{"colour": "notes"}', 422), ('{"input": "nope"}', 400)]
)
def test_a_bad_mapping_is_refused(api, mapping, status):
    assert "mapping" in send(api, "a", WIDE, status, mapping=mapping)["error"]


def scored(api, run_id):
    return {(t["case_id"], t["trial"]): t["scores"][0]["value"] for t in api.trials(run_id)}


def test_rows_without_ids_find_the_sets_cases_by_input_or_else_by_position(api):
    api.create([*cases("b"), {"id": "a", "input": [{"role": "user", "content": "Question  a"}]}])
    assert send(api, "input", WIDE)["paired_by"] == "input"
    assert scored(api, "input") == {("a", 0): 0.9, ("b", 0): 0.2}
    assert "pair by position" in send(api, "place", "quality\n0.9\n0.2\n")["warnings"][0]
    assert scored(api, "place") == {("b", 0): 0.9, ("a", 0): 0.2}
    assert "The file has 1 case and the set 2" in send(api, "short", "quality\n0.9\n")["warnings"][1]


def test_ids_that_name_other_cases_give_way_to_the_input(api):
    api.create(cases("1", "2", "3"))
    run = send(api, "shifted", "id,input,ok\n0,Question 1,1\n1,Question 2,0\n2,Question 3,0.5\n")
    assert scored(api, "shifted") == {("1", 0): 1, ("2", 0): 0, ("3", 0): 0.5}
    assert run["warnings"] == ["The file has other ids than the set, so 3 cases paired by input."]
    run = send(api, "edited", "id,input,ok\n1,Question 1,1\n2,Reworded,0\n3,Question 3,1\n")
    assert run["warnings"] == ["1 case has another input than in the set, and paired by id: 2."]


def test_an_input_that_the_set_holds_twice_is_two_cases(api):
    api.create([{"id": "x", "input": "Hi"}, {"id": "y", "input": "Hi"}, {"id": "z", "input": "Bye"}])
    assert send(api, "a", "input,ok\nHi,1\nBye,1\nHi,0\n")["warnings"] == []
    assert scored(api, "a") == {("x", 0): 1, ("y", 0): 0, ("z", 0): 1}


def test_two_files_pair_by_input_without_a_set(api):
    send(api, "a", WIDE)
    send(api, "b", "question,quality\nQuestion b,0.2\nQuestion a,0.1\n")
    assert [case["kind"] for case in api.compare()["cases"]["results"]] == ["regression", "unchanged"]
    assert ok(api.get(SETS))["items"] == []


def test_a_set_is_made_only_from_inputs_and_only_once(api):
    assert "holds no inputs" in send(api, "a", "id,ok\nx,1\n", create_set=True)["warnings"][0]
    assert "to make a set of this name" in send(api, "b", WIDE, 422, create_set=True, set="My Set")["error"]
    assert [send(api, run_id, WIDE, create_set=True).get("created_set") for run_id in "cd"] == [True, None]
    assert [case["input"] for case in api.pull()["cases"]] == ["Question a", "Question b"]


@pytest.mark.both_databases
def test_an_earlier_run_takes_its_place_in_history(api):
    send(api, "new", WIDE)
    assert send(api, "old", WIDE, created_at="2024-03-01")["created_at"] == "2024-03-01T00:00:00Z"
    send(api, "between", WIDE, created_at="2024-03-01T03:00:00+02:00")
    assert [run["run_id"] for run in ok(api.get(f"{EVALS}/runs"))["results"]] == ["new", "between", "old"]
    assert api.compare("previous", "between")["baseline"] == "old"
    send(api, "old", WIDE, 409, created_at="2024-04-01")
    for moment in ("2999-01-01", "0001-01-01", "March"):
        assert "created_at" in send(api, "never", WIDE, 422, created_at=moment)["error"]


@pytest.mark.both_databases
def test_an_upload_that_changed_nothing_says_so(api):
    assert "changed" not in send(api, "a", WIDE)
    for same in (WIDE, WIDE.replace(",", ";")):
        again = send(api, "a", same)
        assert not again["changed"] and again["warnings"][0].startswith("Nothing changed")
    assert not any("Nothing changed" in warning for warning in api.run("a")["warnings"])
    assert "changed" not in send(api, "a", WIDE, mapping='{"score_other": "quality"}')


def test_a_metric_whose_low_scores_pass_is_better_when_lower(api):
    for run_id, values in {"a": [0.1] * 8, "b": [0.9] * 8}.items():
        rows = [
            {
                "case_id": f"c{n}",
                "name": "Verbosity",
                "score": value,
                "label": "pass" if value < 0.5 else "fail",
            }
            for n, value in enumerate(values)
        ]
        api.record(run_id, rows)
    assert api.compare()["verdict"] == "worse"


@pytest.mark.both_databases
def test_trials_are_found_by_part_of_an_id_and_sorted_as_people_count(api):
    ids = ["c1", "c2", "c10", "c11", "d1"]
    api.record("a", [{"case_id": i, "trial": n, "name": "ok", "score": 1} for i in ids[::-1] for n in (0, 1)])
    paged = [trial for page in range(1, 6) for trial in api.trials("a", limit=3, page=page)]
    assert [(trial["case_id"], trial["trial"]) for trial in paged] == [(i, n) for i in ids for n in (0, 1)]
    assert [trial["case_id"] for trial in api.trials("a", q="C1")[::2]] == ["c1", "c10", "c11"]
    assert (len(api.trials("a", case_id="c1")), api.trials("a", q="%")) == (2, [])
    assert [
        line.partition(",")[0] for line in api.get(run_path("a", "export")).text.splitlines()[1::2]
    ] == ids
    assert [case["case_id"] for case in api.compare("a", "a")["cases"]["results"]] == ids


def test_a_file_that_yields_no_result_is_refused(api):
    for name in ("promptfoo/tests.csv", "promptfoo/promptfooconfig.yaml"):
        assert (
            "No column holds a result"
            in refused(
                api.send_results(
                    "a", (RESULTS / name).read_bytes(), "application/yaml" if "yaml" in name else "text/csv"
                ),
                400,
            )["error"]
        )
