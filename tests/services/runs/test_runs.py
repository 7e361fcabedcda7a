import csv
import io

import pytest

from evalshelf.contracts.results import UNCHANGED
from tests.support.api import EVALS, SETS, cases, ok, refused, run_path, scores


def only(run):
    [evaluator] = run["evaluators"]
    return evaluator


def test_an_upload_makes_a_completed_run_pinned_to_the_newest_revision(api):
    api.create(cases("a", "b"))
    api.edit("a", reference="r")
    response = api.send_results("r1", scores(a=1, b=0.25), version="v1")
    run = ok(response, 201)
    assert ok(api.get(response.headers["Location"])) == run | {"pending_judges": []}
    assert (run["version"], run["set_revision"], run["status"], run["cases"]) == ("v1", 2, "completed", 2)
    assert (only(run)["mean"], only(run)["pass_rate"], only(run)["results"]) == (0.625, 0.5, 2)


def test_csv_gives_the_same_run_as_jsonl(api):
    text = "Results of today\n\nCase ID;Name;Score\na;correct;1\n\nb;correct;0,25\n"
    run = ok(api.send_results("csv", text.encode("utf-8-sig"), "text/csv"), 201)
    assert run["evaluators"] == api.record("jsonl", scores(a=1, b=0.25))["evaluators"]


def test_bad_rows_are_named_and_nothing_is_stored(api):
    rows = [*scores(a=1), {"case_id": "b", "name": "correct"}, {"case_id": "c", "name": "x", "score": "high"}]
    error = refused(api.send_results("r", rows), 400)
    assert [(detail["line"], detail.get("field")) for detail in error["details"]] == [(2, None), (3, "score")]
    refused(api.get(run_path("r")), 404)


@pytest.mark.both_databases
def test_crashes_fail_every_evaluator(api):
    crashes = [{"case_id": case_id, "agent_error": "timeout"} for case_id in "cd"]
    run = api.record("r", scores(a=1, b=1) + scores("tone", a=1, b=1) + crashes)
    assert run["agent_errors"] == 2
    assert [(e["passes"], e["failures"], e["mean"]) for e in run["evaluators"]] == [(2, 2, 0.5)] * 2


def test_evaluator_errors_are_neither_passes_nor_failures(api):
    errors = [{"case_id": case_id, "name": "correct", "error": "429"} for case_id in "cdef"]
    evaluator = only(api.record("r", scores(a=1, b=1) + errors))
    assert [evaluator[key] for key in ("results", "errors", "failures", "pass_rate")] == [6, 4, 0, 1]
    nothing = only(api.record("none", errors))
    assert nothing["pass_rate"] is None and nothing["mean"] is None


def test_trials_give_flaky_cases_and_pass_k(api):
    evaluator = only(api.record("r", scores(a=[1, 1, 0], b=[1, 1, 1])))
    assert evaluator["flaky"] == 1
    assert evaluator["pass_hat_k"] == pytest.approx({"1": 5 / 6, "2": 2 / 3, "3": 1 / 2})
    assert evaluator["pass_at_k"] == pytest.approx({"1": 5 / 6, "2": 1, "3": 1})


@pytest.mark.both_databases
def test_a_later_file_adds_and_replaces_and_a_resent_one_changes_nothing(api):
    first = [*scores(a=0), {"case_id": "b", "agent_error": "timeout"}]
    assert api.record("r", first, partial="true")["status"] == "in_progress"
    run = api.record("r", scores(a=1, b=1, c=1))
    assert (run["status"], run["agent_errors"], only(run)["passes"], only(run)["results"]) == (
        "completed",
        0,
        3,
        3,
    )
    assert api.record("r", first) == run | {"changed": False, "warnings": [UNCHANGED]}


@pytest.mark.parametrize("other", [{"agent": "x"}, {"version": "x"}, {"set": "x"}])
def test_a_run_id_keeps_its_agent_version_and_set(api, other):
    api.record("r", scores(a=1))
    refused(api.send_results("r", scores(b=1), **other), 409)


@pytest.mark.parametrize("run_id", ["previous", "baseline", "latest:v1", "..", "a\nb", "x" * 256])
def test_some_run_ids_are_refused(api, run_id):
    assert "run_id" in refused(api.send_results(run_id, scores(a=1), version="v"), 422)["error"]


@pytest.mark.parametrize("run_id", ["fix/refunds #2", "50%", "a%2Fb", "q?x", "a/../b", "/lead/", "退款 "])
def test_any_accepted_run_id_works_through_its_links(api, run_id):
    links = api.record(run_id, scores(a=1))["_links"]
    assert ok(api.get(links["self"]["href"]))["run_id"] == run_id
    assert all(api.get(links[name]["href"]).status_code == 200 for name in ("trials", "export", "page"))
    ok(api.delete(links["delete"]["href"]), 204)
    refused(api.get(links["self"]["href"]), 404)


@pytest.mark.both_databases
def test_the_list_is_newest_first_and_filtered(api):
    api.record("one", scores(a=1), version="v1")
    api.record("two", scores(a=1), version="v2", set="other")
    api.record("Three", scores(a=1), version="v2", agent="billing")

    def listed(**query):
        return [run["run_id"] for run in ok(api.get(f"{EVALS}/runs", params=query))["results"]]

    assert listed() == ["Three", "two", "one"]
    assert listed(version="v2", set="core") == listed(agent="billing") == listed(name="thr") == ["Three"]


@pytest.mark.both_databases
def test_a_run_outlives_its_set_and_a_new_set_of_that_name_has_no_runs(api):
    api.create(cases("a"))
    api.record("r", scores(a=1))
    ok(api.delete(f"{SETS}/core"), 204)
    api.create([{"id": "a", "input": "Something else"}])
    assert api.trials("r")[0]["input"] == "Question a"
    assert ok(api.get(f"{EVALS}/runs?set=core"))["count"] == 0


@pytest.mark.both_databases
def test_a_set_has_one_approved_baseline_which_takes_no_more_results(api):
    api.record("open", scores(a=1), partial="true")
    refused(api.post(run_path("open", "baseline")), 409)
    assert ok(api.post(run_path("open", "finish")))["status"] == "completed"
    api.record("next", scores(a=1))
    for run_id in ("open", "next"):
        ok(api.post(run_path(run_id, "baseline")))
    assert (api.run("baseline")["run_id"], api.run("open")["is_baseline"]) == ("next", False)
    refused(api.send_results("next", scores(b=1)), 409)


@pytest.mark.both_databases
def test_a_threshold_recomputes_what_numbers_decided(api):
    labelled = {"case_id": "c", "name": "correct", "score": 1, "label": "Pass"}
    run = api.record("r", [*scores(a=2, b=5), labelled])
    assert only(run)["pass_rate"] is None and "outside 0 to 1" in run["warnings"][0]
    config = ok(api.post(f"{EVALS}/score-configs", json={"name": "correct", "pass_threshold": 4}), 201)
    assert (only(api.run("r"))["passes"], api.run("r")["warnings"]) == (2, [])
    change = {"higher_is_better": False, "pass_threshold": 1}
    ok(api.patch(f"{EVALS}/score-configs/{config['id']}", json=change))
    assert [trial["case_id"] for trial in api.trials("r", show="failed")] == ["a", "b"]


def test_the_export_has_a_row_a_trial_and_runs_no_formula(api):
    api.create([{"id": "a", "input": "=1+1", "reference": "2"}])
    api.record("r", [*scores(a=[1, 0]), {"case_id": "a", "output": "@SUM(A1)"}])
    first, second = csv.DictReader(io.StringIO(api.get(run_path("r", "export")).text))
    assert (first["item_id"], first["input"], first["actual_output"]) == ("a", "'=1+1", "'@SUM(A1)")
    assert (first["score_correct"], second["score_correct"], second["trial"]) == ("1.0", "0.0", "1")
