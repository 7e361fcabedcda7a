"""Runs"""

from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.compare import Problem
from evalshelf.contracts.gate import RunCheck, RunCheckQuery
from evalshelf.contracts.jobs import RunDetail
from evalshelf.contracts.results import ResultsUpload, UploadedRun
from evalshelf.contracts.runs import Run, RunQuery, RunScope, Trial, TrialQuery
from evalshelf.services.common.files import Download, File
from evalshelf.services.grading import judges
from evalshelf.services.runs import checks, files, runs, trials, uploads
from evalshelf.web.api.endpoint import Reply, endpoint
from evalshelf.web.call import Call

_SUFFIXES = {"text/csv": ".csv", "application/x-ndjson": ".jsonl", "application/yaml": ".yaml"}


@endpoint("POST", "/evals/results", "evals:write", status=201, upload="raw")
async def upload_eval_results(call: Call, query: ResultsUpload) -> Reply[UploadedRun]:
    """Records a run from any table of results or another tool's file, or adds to one.

    Any bad row is 400, and stores nothing. So is a file of several variants without `variant`: the details
    list them. The file may also be a form's field `file`, beside which the options may stand.
    """
    if call.media_type == "multipart/form-data":
        form = await call.fields()
        # Someone who puts dry_run in the form, as for cases, must not get a real run.
        file, query = form.file(), form.into(ResultsUpload, **query.model_dump(exclude_unset=True))
    else:
        file = File(f"results{_SUFFIXES.get(call.media_type, '')}", await call.content())
    run = await uploads.upload(call.db, call.caller, query, file)
    if query.dry_run:
        return Reply(run.model_dump_json().encode(), status=200)
    return Reply(run.model_dump_json().encode(), {"Location": run.links["self"].href})


@endpoint("GET", "/evals/runs", "evals:read")
async def list_eval_runs(call: Call, query: RunQuery) -> Page[Run]:
    """Newest first."""
    return await runs.page(call.db, call.caller, query)


@endpoint("GET", "/evals/runs/{run_id}", "evals:read")
async def get_eval_run(call: Call, run_id: str, query: RunScope) -> RunDetail:
    """In place of an id, latest:VERSION, previous and baseline name a completed run of the agent and set."""
    return await judges.run_with_judges(call.db, call.caller, run_id, query)


@endpoint("DELETE", "/evals/runs/{run_id}", "evals:write", status=204)
async def delete_eval_run(call: Call, run_id: str, query: RunScope) -> None:
    """With its trials and scores. Its traces stay."""
    await runs.delete(call.db, call.caller, run_id, query)


@endpoint("GET", "/evals/runs/{run_id}/trials", "evals:read")
async def list_trials(call: Call, run_id: str, query: TrialQuery) -> Page[Trial]:
    """With outputs and scores, ordered by case id as people count: c2 before c10."""
    return await trials.page(call.db, call.caller, run_id, query)


@endpoint("GET", "/evals/runs/{run_id}/problems", "evals:read")
async def list_run_problems(call: Call, run_id: str, query: RunScope) -> Items[Problem]:
    """The reasons not to trust the run that need no baseline."""
    return Items(items=await checks.problems_of(call.db, call.caller, run_id, query))


@endpoint("GET", "/evals/runs/{run_id}/check", "evals:read")
async def check_eval_run(call: Call, run_id: str, query: RunCheckQuery) -> RunCheck:
    """Whether the cases with some tags passed, and the run's figures with other thresholds or directions."""
    return await checks.check(call.db, call.caller, run_id, query)


@endpoint("GET", "/evals/runs/{run_id}/export", "evals:read")
async def export_eval_run(call: Call, run_id: str, query: RunScope) -> Download:
    """CSV, with a row for each trial and a column for each evaluator."""
    return await files.export(call.db, call.caller, run_id, query)


@endpoint("POST", "/evals/runs/{run_id}/finish", "evals:write")
async def finish_eval_run(call: Call, run_id: str, query: RunScope) -> Run:
    """Completes the run now, rather than after ten quiet minutes."""
    return await runs.finish(call.db, call.caller, run_id, query)


@endpoint("POST", "/evals/runs/{run_id}/baseline", "evals:write")
async def approve_baseline(call: Call, run_id: str, query: RunScope) -> Run:
    """Makes a completed run its set's approved baseline. It then takes no more results."""
    return await runs.approve(call.db, call.caller, run_id, query)
