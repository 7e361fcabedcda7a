"""Cases"""

from typing import Any

from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.cases import (
    AppendCases,
    Appended,
    BulkChange,
    BulkChanged,
    Case,
    CasePatch,
    CaseQuery,
    CaseWanted,
    OneCase,
    TracedCase,
    Uploaded,
    UploadOptions,
)
from evalshelf.contracts.runs import CaseInRun
from evalshelf.contracts.traces import AddedFromTraces, FromTraces
from evalshelf.services.runs import case_results
from evalshelf.services.sets import cases, files
from evalshelf.services.traces import from_traces
from evalshelf.web.api.endpoint import Reply, endpoint
from evalshelf.web.call import Call


def _with_etag(case: Case, etag: str) -> Reply[Any]:
    return Reply(case.model_dump_json().encode(), {"ETag": etag})


@endpoint("GET", "/eval-sets/{name}/cases", "evals:read")
async def list_eval_cases(call: Call, name: str, query: CaseQuery) -> Page[TracedCase]:
    """In the set's order. include_trace also needs traces:read."""
    return await case_results.page(call.db, call.caller, name, query)


@endpoint("POST", "/eval-sets/{name}/cases", "evals:write")
async def append_eval_cases(call: Call, name: str, body: AppendCases) -> Appended:
    """Ids that the set already holds are reported, and left as they are."""
    return await cases.append(call.db, call.caller, name, body, call.if_match)


@endpoint("PATCH", "/eval-sets/{name}/cases", "evals:write")
async def change_eval_cases(call: Call, name: str, body: BulkChange) -> BulkChanged:
    """Tags, archives or unarchives several cases in one revision."""
    return BulkChanged(changed=await cases.change_many(call.db, call.caller, name, body, call.if_match))


@endpoint("POST", "/eval-sets/{name}/cases/from-traces", "evals:write", "traces:read")
async def append_eval_cases_from_traces(call: Call, name: str, body: FromTraces) -> AddedFromTraces:
    """One case for each matching trace, newest first. failing_evaluator also needs logs:read."""
    return await from_traces.add(call.db, call.caller, name, body, call.if_match)


@endpoint("POST", "/eval-sets/{name}/cases/upload", "evals:write", upload="form")
async def upload_eval_cases(call: Call, name: str) -> Uploaded:
    """Appends the cases of a JSONL, JSON, YAML, CSV, TSV or xlsx file. Any bad line stores nothing."""
    form = await call.fields()
    # Someone who puts dry_run in the URL must not get a real run.
    for option in UploadOptions.model_fields:
        form.values.setdefault(option, call.query_params.getall(option, [""]))
    options = form.into(UploadOptions, mapping=form.json("mapping") or {})
    return await files.upload(call.db, call.caller, name, form.file(), options, call.if_match)


@endpoint("GET", "/eval-sets/{name}/case", "evals:read")
async def get_eval_case(call: Call, name: str, query: CaseWanted) -> Reply[TracedCase]:
    """The id is a query value, so that any id works. The ETag is the set's."""
    return _with_etag(*await cases.get(call.db, call.caller, name, query.id, query.include_trace))


@endpoint("PATCH", "/eval-sets/{name}/case", "evals:write")
async def change_eval_case(call: Call, name: str, query: OneCase, body: CasePatch) -> Reply[Case]:
    """Only the fields that are sent change."""
    return _with_etag(*await cases.change(call.db, call.caller, name, query.id, body, call.if_match))


@endpoint("DELETE", "/eval-sets/{name}/case", "evals:write", status=204)
async def delete_eval_case(call: Call, name: str, query: OneCase) -> None:
    """Earlier revisions keep the case."""
    await cases.delete(call.db, call.caller, name, query.id, call.if_match)


@endpoint("GET", "/eval-sets/{name}/case/results", "evals:read")
async def list_case_results(call: Call, name: str, query: OneCase) -> Items[CaseInRun]:
    """The case's result in each of the set's 20 newest runs."""
    return Items(items=await case_results.across_runs(call.db, call.caller, name, query.id))
