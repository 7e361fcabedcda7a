"""A program against the first release's client. It reads what `showcase.fill` stored, and gates a run."""

import sys

import evalshelf
from evalshelf.cli.main import main


def replies(client, result, job):
    [trace, *_] = client.iter_traces()
    return [
        *(client.list_eval_sets(), client.get_eval_set("core"), client.list_revisions("core")),
        *(client.list_eval_cases("core", status="ARCHIVED"), client.diff_revisions("core", 1)),
        *(client.list_eval_runs(), client.get_eval_run("r"), client.list_case_results("core", "c1")),
        *(client.list_trials("r"), client.list_run_problems("b"), client.list_agreement("r")),
        *(client.compare_eval_runs("a", "b"), client.compare_eval_runs("b", "a")),
        *(client.compare_eval_case("a", "b", "c1"), client.get_trace(trace.trace_id)),
        *(client.list_scores(), client.list_score_configs(), client.list_evaluators()),
        *(client.list_jobs(), client.wait_for_job(job), client.list_endpoints(), client.list_rubrics()),
        *(
            client.list_definitions(),
            client.get_definition_run(result),
            client.list_cell_trials(result, "tp"),
        ),
    ]


if __name__ == "__main__":
    folder, result, job = sys.argv[1:]
    assert evalshelf.__file__.startswith(folder)
    with evalshelf.Client() as client:
        assert all(replies(client, int(result), int(job)))
        client.append_eval_cases("core", [{"id": "c4", "input": "Hello"}])
        rows = [{"case_id": "c1", "name": "correct", "score": 0}]
        run = client.upload_eval_results(rows, agent="support-triage", version="v3", set="core")
        client.create_score("useful", 1, run_id=run.run_id, case_id="c1")
    main(["evals", "compare", "baseline", run.run_id, "--gate"])
