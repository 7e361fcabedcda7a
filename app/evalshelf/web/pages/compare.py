"""Compare, one case in it, and saving its regressions."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from litestar import Response, get, post
from litestar.response import Redirect, Template

from evalshelf.contracts import limits
from evalshelf.contracts.compare import (
    DEFAULT_MARGIN,
    CaseOfPair,
    CaseSide,
    CompareQuery,
    RunPair,
    SaveRegressions,
)
from evalshelf.contracts.errors import Invalid, NotFound
from evalshelf.contracts.jobs import JobQuery
from evalshelf.contracts.runs import RunQuery
from evalshelf.contracts.scores import Scaling
from evalshelf.contracts.traces import TraceOutline
from evalshelf.contracts.until_clear import Settle
from evalshelf.rules.common.wording import plural
from evalshelf.services.common import links
from evalshelf.services.compare import causes, compare, regressions
from evalshelf.services.grading import agent_runs
from evalshelf.services.jobs import jobs
from evalshelf.services.runs import runs
from evalshelf.services.traces import spans
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, WRITE, done, fragment, page


@get("/evals/compare", needs=READ)
async def compare_page(request: Call) -> Response[Any]:
    db, caller = request.db, request.caller
    newest = (await runs.page(db, caller, RunQuery(limit=limits.MAX_PAGE_SIZE))).results
    baseline, candidate = (request.query_params.get(name) for name in ("baseline", "candidate"))
    if not baseline:
        for run_id in [candidate] if candidate else [run.run_id for run in newest[:10]]:
            if usual := await runs.usual_baseline(db, caller, run_id):
                return Redirect(links.page(caller, "/evals/compare", baseline=usual, candidate=run_id))
    if not (baseline and candidate):
        return await page(request, "compare/choose.html", runs=newest, baseline=baseline, candidate=candidate)
    # The causes follow in a request of their own, unless the list of cases needs them.
    query = request.query(CompareQuery, causes=False)
    query.margin = query.margin or DEFAULT_MARGIN
    comparison = await compare.runs(db, caller, query)
    offered = {run.run_id: run for run in [*newest, comparison.candidate_run, comparison.baseline_run]}
    judging = {
        (job.run_id, job.score_name, job.judge_version): job
        for run_id in {one.run_id for one in comparison.unjudged}
        for job in reversed((await jobs.page(db, caller, JobQuery(kind="judge", run_id=run_id))).results)
    }
    return await page(
        request, "compare/page.html", c=comparison, query=query, runs=list(offered.values()), judging=judging
    )


@get("/evals/compare/causes", needs=READ)
async def causes_of(request: Call) -> Template:
    query = request.query(CompareQuery)
    explained = await causes.of_runs(request.db, request.caller, query)
    can_save = "can_save" in request.query_params
    return fragment(
        request, "compare/causes_loaded.html", explained=explained, query=query, can_save=can_save
    )


@get("/evals/compare/case", needs=READ)
async def compared_case(request: Call) -> Template:
    query = request.query(CaseOfPair)
    detail = await compare.case(request.db, request.caller, query)
    found = [await _trace_of(request, side) for side in (detail.baseline, detail.candidate)]
    return await page(request, "compare/case.html", detail=detail, query=query, traces=found)


@get("/evals/compare/save", needs=READ + WRITE)
async def save_dialog(request: Call) -> Template:
    pair, cause = request.query(RunPair), request.query_params.get("cause") or None
    return fragment(
        request,
        "compare/save.html",
        pair=pair,
        offer=await regressions.offer(request.db, request.caller, pair, cause),
    )


@post("/evals/compare/save", needs=READ + WRITE)
async def save_regressions(request: Call) -> Response[str]:
    form = await request.fields()
    if not (ticked := [unquote(case_id) for case_id in form.all("case_id")]):
        raise Invalid("Tick at least one case.")
    wanted = form.into(SaveRegressions, case_ids=ticked, **request.query(Scaling).scaling())
    saved = (await regressions.save(request.db, request.caller, wanted)).header
    return done(
        f"Saved {plural(saved.case_count, 'case')} as {saved.name}.",
        links.page(request.caller, "/evals/sets", saved.name),
    )


@post("/evals/compare/settle", needs=READ + WRITE)
async def settle(request: Call) -> Response[str]:
    job = await agent_runs.settle(request.db, request.caller, request.query(Settle))
    return done("Started a run that goes on until the verdict is clear.", job.links["page"].href)


async def _trace_of(call: Call, side: CaseSide) -> TraceOutline | None:
    if side.telling_trial and side.telling_trial.trace_id and call.caller.may("traces:read"):
        with suppress(NotFound):
            return await spans.outline(call.db, call.caller, side.telling_trial.trace_id)
    return None
