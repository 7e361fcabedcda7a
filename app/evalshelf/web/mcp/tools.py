"""The MCP tools. A function's docstring is what the model reads."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel

from evalshelf.contracts.compare import CaseOfPair, CaseSide, CompareQuery, SaveRegressions
from evalshelf.contracts.files import HowRead
from evalshelf.contracts.jobs import StartJudge, StartRubricTest
from evalshelf.contracts.matrix import MatrixQuery
from evalshelf.contracts.results import ResultsUpload
from evalshelf.contracts.sets import NewSet, SetReplacement
from evalshelf.contracts.traces import FromTraces, Range
from evalshelf.rules.common.access import Caller, Permission
from evalshelf.rules.common.chats import brief_input
from evalshelf.rules.common.wording import brief
from evalshelf.services.common.files import File
from evalshelf.services.compare import compare, matrix, regressions
from evalshelf.services.grading import judges, rubric_tests, rubrics
from evalshelf.services.jobs import jobs
from evalshelf.services.runs import runs, uploads
from evalshelf.services.sets import cases, sets
from evalshelf.services.traces import from_traces, traces
from evalshelf.services.watching import agents, alerts, monitors
from evalshelf.store.database import Database
from evalshelf.web.mcp import arguments

Result = dict[str, Any]
Function = Callable[[Database, Caller, Any], Awaitable[Result]]


@dataclass(frozen=True)
class Tool:
    function: Function
    needs: tuple[Permission, ...]
    destructive: bool
    description: str
    arguments: type[BaseModel]


TOOLS: dict[str, Tool] = {}


def _tool(*needs: Permission, destructive: bool = False) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        description = " ".join((inspect.getdoc(function) or "").split())
        given = get_type_hints(function)["given"]
        TOOLS[function.__name__] = Tool(function, needs, destructive, description, given)
        return function

    return register


def _shown(contract: BaseModel) -> Result:
    """Without links to HTTP routes, which a model cannot follow."""
    nested = {name: {"__all__": {"links"}} for name in ("items", "results", "alerts", "monitors")}
    unlinked: Any = {"links": True, "baseline_run": {"links"}, "candidate_run": {"links"}, **nested}
    return contract.model_dump(mode="json", exclude=unlinked)


def _paged(result: Result, page: int, limit: int) -> Result:
    kept = {name: value for name, value in result.items() if name not in ("next", "previous")}
    return kept | {"has_more": page * limit < result["count"]}


@_tool("evals:read")
async def list_eval_sets(db: Database, caller: Caller, given: arguments.ListSets) -> Result:
    """Lists the eval sets of a dataset, with each one's agent and number of cases, but not its cases."""
    return _shown(await sets.listed(db, caller, given))


@_tool("evals:read")
async def get_eval_set(db: Database, caller: Caller, given: arguments.GetSet) -> Result:
    """Returns a set and one page of its cases, in order. While has_more is true, call it again with offset
    raised by returned, and with the revision of the first page."""
    header, documents = await sets.documents_of(db, caller, given.name, given)
    page = documents[given.offset : given.offset + given.limit]
    return _shown(header) | {
        "total_cases": len(documents),
        "offset": given.offset,
        "returned": len(page),
        "has_more": given.offset + len(page) < len(documents),
        "cases": [json.loads(document) for document in page],
    }


@_tool("evals:write")
async def create_eval_set(db: Database, caller: Caller, given: arguments.CreateSet) -> Result:
    """Creates a set of test cases for one agent. Each case needs a unique id and an input. Fails if the name
    is taken: use append_eval_cases to add to a set."""
    return _shown((await sets.create(db, caller, given.part(NewSet))).header)


@_tool("evals:write", destructive=True)
async def replace_eval_set(db: Database, caller: Caller, given: arguments.ReplaceSet) -> Result:
    """Replaces the agent, the description and every case of an existing set. Cases that are left out are
    removed, so to add cases use append_eval_cases."""
    return _shown((await sets.replace(db, caller, given.name, given.part(SetReplacement))).header)


@_tool("evals:write", destructive=True)
async def delete_eval_set(db: Database, caller: Caller, given: arguments.OneSet) -> Result:
    """Deletes a set with its history. This cannot be undone, so ask the user first. Its runs stay."""
    await sets.delete(db, caller, given.name)
    return {"deleted": given.name}


@_tool("evals:write")
async def append_eval_cases(db: Database, caller: Caller, given: arguments.AppendToSet) -> Result:
    """Adds cases to the end of a set. Ids that it already holds are reported and left as they are."""
    return _shown(await cases.append(db, caller, given.name, given))


@_tool("evals:write", "traces:read")
async def append_eval_cases_from_traces(
    db: Database, caller: Caller, given: arguments.AppendTraces
) -> Result:
    """Adds one case for each matching production trace that the set lacks, newest first. Try dry_run first
    to see them. failing_evaluator keeps only traces that this evaluator failed, and also needs logs:read. A
    filter is like {"field": "deployment.environment", "op": "eq", "value": "prod"}. Give history=true for
    an agent that holds conversations, and expected_arguments=true to check what it passes to its tools."""
    any_time = given.trace_ids and not given.model_fields_set & {"start", "end"}
    wanted = given.part(FromTraces, range=None if any_time else Range(start=given.start, end=given.end))
    return _shown(await from_traces.add(db, caller, given.name, wanted))


@_tool("traces:read")
async def list_traces(db: Database, caller: Caller, given: arguments.ListTraces) -> Result:
    """Finds traces, each with its input, answer and scores. origin=production leaves out those of eval runs.
    Their ids can go to append_eval_cases_from_traces."""
    return _paged(_shown(await traces.page(db, caller, given)), given.page, given.limit)


@_tool("traces:read")
async def get_trace(db: Database, caller: Caller, given: arguments.OneTrace) -> Result:
    """Returns what the agent was asked and answered, and each tool call with its arguments and result."""
    return _shown(await traces.turn(db, caller, given.trace_id))


@_tool("traces:read")
async def list_session_turns(db: Database, caller: Caller, given: arguments.ListTurns) -> Result:
    """Returns one conversation, oldest turn first, each as get_trace gives it. id is a trace's session_id."""
    return _paged(_shown(await traces.session(db, caller, given)), given.page, given.limit)


@_tool("evals:read")
async def list_eval_runs(db: Database, caller: Caller, given: arguments.ListRuns) -> Result:
    """Lists runs, newest first, with each evaluator's pass rate. To tell whether one is worse than another,
    use compare_eval_runs: two pass rates alone cannot tell a regression from noise. A run with
    missing_cases has its rates from only part of the set: give its coverage with them."""
    return _paged(_shown(await runs.page(db, caller, given)), given.page, given.limit)


@_tool("evals:read")
async def compare_eval_runs(db: Database, caller: Caller, given: arguments.CompareRuns) -> Result:
    """Says whether the candidate run is worse than the baseline. Read verdict, summary and problems first:
    'unclear' means that the change could be noise, not that it is safe. With margin=0.1, within_margin
    says whether a drop of more than 10 points is ruled out. causes says what the regressed cases share,
    such as a tool that they no longer call: start a fix there, and read a case with compare_eval_case.
    Cases come regressions first, and a confirmed one is more than chance."""
    result = _shown(await compare.runs(db, caller, given.part(CompareQuery)))
    return result | {"cases": _paged(result["cases"], given.page, given.limit)}


@_tool("evals:read")
async def compare_eval_case(db: Database, caller: Caller, given: arguments.CompareCase) -> Result:
    """Returns one case side by side: what it asks and expects, and each run's output, tool calls, error and
    scores with their reasons. Of several trials, telling_trial is the one that shows the case's result, and
    other_trials says how the rest went."""
    detail = await compare.case(db, caller, given.part(CaseOfPair))
    sides = {"baseline": detail.baseline, "candidate": detail.candidate}
    return _shown(detail) | {name: _in_brief(side) for name, side in sides.items()}


def _in_brief(side: CaseSide) -> Result:
    others = [
        {
            "trial": trial.trial,
            "failed": trial.failed,
            "agent_error": trial.agent_error,
            "output": brief(trial.output, 200),
        }
        for trial in side.trials
        if trial is not side.telling_trial
    ]
    named = {"run_id": side.run.run_id, "version": side.run.version}
    return named | side.model_dump(mode="json", include={"case", "telling_trial"}) | {"other_trials": others}


@_tool("evals:read")
async def get_eval_matrix(db: Database, caller: Caller, given: arguments.CompareMany) -> Result:
    """Compares 2 to 8 runs with the first, to choose which version to ship: each one's verdict, quality, cost
    and latency over the cases that all have. A cost that is null is unknown, not free. show=all_fail lists
    the cases that every run fails, which are often wrong cases."""
    found = await matrix.of_runs(db, caller, given.part(MatrixQuery))
    cases = [
        {
            "case_id": case.case_id,
            "input": brief_input(case.input, 200),
            "results": [cell.reading for cell in case.cells],
        }
        for case in found.cases.results
    ]
    result = found.model_dump(
        mode="json", exclude={"links": True, "cases": True, "runs": {"__all__": {"run"}}}
    )
    return result | {"cases": _paged({"count": found.cases.count, "results": cases}, given.page, given.limit)}


@_tool("evals:write", destructive=True)
async def upload_eval_results(db: Database, caller: Caller, given: arguments.UploadResults) -> Result:
    """Records a run of one agent version on a set. Send a row for each case and evaluator, with case_id, name
    and a score from 0 to 1, a label or an error. Report a crash or timeout as agent_error; never leave it
    out. An item of tools_called is a name, or {name, arguments, result, error}. With an existing run_id,
    rows are added, and replace scores of the same case, trial and name. In place of rows, file takes the
    text of any table of results, or of what promptfoo, Inspect, DeepEval, pydantic-evals, Ragas or
    lm-evaluation-harness wrote. For files on disk, the command `evalshelf diff OLD NEW` is quicker."""
    rows = "\n".join(row.model_dump_json(exclude_unset=True) for row in given.results)
    file = File("results", given.file.encode()) if given.file else File("results.jsonl", rows.encode())
    run = await uploads.upload(db, caller, given.part(ResultsUpload), file)
    return {name: value for name, value in _shown(run).items() if name not in HowRead.model_fields}


@_tool("evals:read", "evals:write")
async def save_regressed_cases(db: Database, caller: Caller, given: arguments.SaveRegressed) -> Result:
    """Creates a new set of the cases that regressed between two runs, to rerun while fixing them. With
    confirmed, only those that are more than chance, and with cause only those of that cause."""
    return _shown((await regressions.save(db, caller, given.part(SaveRegressions))).header)


@_tool("evals:read")
async def list_judge_versions(db: Database, caller: Caller, given: arguments.ListVersions) -> Result:
    """Lists the versions of an LLM judge, newest first: each one's rubric, endpoint and model, and how far it
    agreed with people when it was last tested."""
    return {"items": [_shown(version) for version in await rubrics.versions(db, caller, given.name)]}


@_tool("evals:read", "evals:write")
async def test_rubric(db: Database, caller: Caller, given: arguments.TestRubric) -> Result:
    """Starts a job that runs a rubric over what people have scored under the name. It calls a model, and
    changes no run and no saved rubric. get_eval_job then gives the agreement, and each disagreement."""
    return _shown(await rubric_tests.start(db, caller, given.part(StartRubricTest)))


@_tool("evals:write", destructive=True)
async def judge_eval_run(db: Database, caller: Caller, given: arguments.JudgeRun) -> Result:
    """Starts a job in which a model scores a run's outputs. When a comparison lists a run under unjudged,
    call it with that run_id and judge_version, and name as score_name. Compare again when it is done."""
    return _shown(await judges.start(db, caller, given.run_id, given.part(StartJudge)))


@_tool("evals:read")
async def get_eval_job(db: Database, caller: Caller, given: arguments.OneJob) -> Result:
    """Returns a job, with its progress and its error or result. It is over once its status is completed or
    failed. A failed job says nothing about the agent."""
    return _shown(await jobs.get(db, caller, given.job_id))


@_tool("evals:read")
async def list_alerts(db: Database, caller: Caller, given: arguments.ListAlerts) -> Result:
    """Lists alerts, the open ones first. Each says that an agent has begun to crash, or to fail an evaluator,
    more often in production than noise explains."""
    return _paged(_shown(await alerts.page(db, caller, given)), given.page, given.limit)


@_tool("evals:read")
async def get_alert(db: Database, caller: Caller, given: arguments.OneAlert) -> Result:
    """Explains an alert: the version or model that changed, and what the failing traces share. Read one with
    get_trace, and make cases of them with append_eval_cases_from_traces."""
    return _shown(await alerts.get(db, caller, given.alert_id))


@_tool("evals:read")
async def list_monitors(db: Database, caller: Caller, given: arguments.ListMonitors) -> Result:
    """Lists the judges and checks that score production traces, with what waits, is skipped or fails."""
    return _paged(_shown(await monitors.page(db, caller, given)), given.page, given.limit)


@_tool("evals:read", "traces:read")
async def get_agent_health(db: Database, caller: Caller, given: arguments.OneAgent) -> Result:
    """Says how an agent is doing in production, by day: traces, crashes, pass rates, latency and cost, with
    its open alerts and its sets' newest verdicts."""
    return _shown(await agents.get(db, caller, given.agent, given))
