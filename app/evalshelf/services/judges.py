"""The job in which a model scores a run's outputs against a rubric, and a try on a few of them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial

from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.jobs import Job, StartJudge, Tried, TriedTrial
from evalshelf.contracts.runs import ResultRow, RunTotals, Trial
from evalshelf.outbound.failures import CallFailed
from evalshelf.rules import judging, passing
from evalshelf.rules.access import Caller
from evalshelf.rules.checks import Finding
from evalshelf.rules.passing import DEFAULT_SCALE, Scale
from evalshelf.services import endpoints, jobs, run_lookup
from evalshelf.services import trials as shown_trials
from evalshelf.services.job_work import Done, Step, mark
from evalshelf.services.recording import TrialKey
from evalshelf.store import accounts, evaluators, scores, trials
from evalshelf.store import jobs as stored_jobs
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import JobRow, RunRow

TRIED_TRIALS = 5
_EXTRAS = {
    "temperature": 0,
    "response_format": {
        "type": "json_schema",
        "json_schema": {"name": "judgement", "strict": True, "schema": judging.ANSWER_SCHEMA},
    },
}


async def start(db: Database, caller: Caller, reference: str, wanted: StartJudge) -> Job:
    caller.require("evals:write")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        run, keys, _ = await _prepare(tx, caller, db.now(), reference, wanted)
        scored = {own.name for own in RunTotals.model_validate_json(run.totals).evaluators if not own.errors}
        if run.is_baseline and wanted.score_name in scored:
            raise Conflict(f"The approved baseline has {wanted.score_name} scores, which must not change.")
        for other in await stored_jobs.active(tx, run.id, "judge"):
            if other.request["score_name"] == wanted.score_name:
                raise Conflict(f"The job {other.id} is already judging {wanted.score_name} on this run.")
        return await jobs.queue(tx, caller, db.now(), run, wanted, len(keys))


async def try_out(db: Database, caller: Caller, reference: str, wanted: StartJudge) -> Tried:
    """Judges a few cases from across the run, at once, and stores nothing."""
    caller.require("evals:read", "evals:write")
    async with db.read() as tx:
        run, keys, scale = await _prepare(tx, caller, db.now(), reference, wanted)
        endpoint = await _endpoint(tx, caller, wanted)
        firsts = sorted(dict(reversed(keys)).items())
        chosen = sorted({firsts[n * len(firsts) // TRIED_TRIALS] for n in range(TRIED_TRIALS)})
        found = await shown_trials.with_keys(tx, caller, run, chosen)
    room = asyncio.Semaphore(wanted.max_concurrency)

    async def one(trial: Trial) -> Done:
        async with room:
            return await judge(trial)

    async with _judge(endpoint, wanted, attempts=2) as judge:
        outcomes = await asyncio.gather(*map(one, found), return_exceptions=True)
    tried = Tried(results=[], input_tokens=0, output_tokens=0)
    for trial, done in zip(found, outcomes, strict=True):
        if isinstance(done, BaseException):
            raise done
        [row] = done.rows
        passed = passing.verdict(row.score, None, row.error, scale)
        said = {"score": row.score, "passed": passed, "reasoning": row.explanation, "error": row.error}
        tried.results.append(TriedTrial.model_validate(dict(trial) | said))
        tried.input_tokens += done.input_tokens
        tried.output_tokens += done.output_tokens
    return tried


@asynccontextmanager
async def steps(db: Database, caller: Caller, job: JobRow, run: RunRow) -> AsyncIterator[Iterable[Step]]:
    wanted = StartJudge.model_validate(job.request)
    async with db.read() as tx:
        endpoint = await _endpoint(tx, caller, wanted)
        done = await scores.trials_marked(tx, run.id, mark(job))
        keys = [key for key in await _answered(tx, run) if key not in done]

    async def step(key: TrialKey) -> Done:
        async with db.read() as tx:
            [trial] = await shown_trials.with_keys(tx, caller, run, [key])
        return await judge(trial)

    async with _judge(endpoint, wanted) as judge:
        yield (partial(step, key) for key in keys)


async def _prepare(
    tx: Tx, caller: Caller, now: int, reference: str, wanted: StartJudge
) -> tuple[RunRow, list[TrialKey], Scale]:
    """Refuses a pass that could not work, and fills in a saved rubric."""
    run = (await run_lookup.find(tx, caller, now, reference)).row
    if (status := run_lookup.status(run, now)) != "completed":
        raise Conflict(f"Only a completed run can be judged, and this one is {status.replace('_', ' ')}.")
    known = {row.name: row for row in await evaluators.listed(tx, caller.dataset_id)}.get(wanted.score_name)
    wanted.criteria = wanted.criteria or (known.criteria if known else None)
    if wanted.criteria is None:
        raise Invalid.at("criteria", f"is required, since no rubric is saved as {wanted.score_name!r}")
    await _endpoint(tx, caller, wanted)
    scale = evaluators.scale_of(known) if known else DEFAULT_SCALE
    if not scale.is_within_unit:
        raise Invalid.at("score_name", "has a scale outside 0 to 1, which a judge cannot score on")
    if not await trials.any_output(tx, run, traced=caller.may("traces:read")):
        raise Invalid("The run has no outputs to judge. Record them in an 'output' column, or in traces.")
    return run, await _answered(tx, run), scale


async def _answered(tx: Tx, run: RunRow) -> list[TrialKey]:
    """A crashed trial fails every evaluator anyway."""
    return sorted(
        (case_id, number) for case_id, number, crashed in await trials.facts(tx, run) if not crashed
    )


async def _endpoint(tx: Tx, caller: Caller, wanted: StartJudge) -> NewEndpoint:
    endpoint = await endpoints.find(tx, caller, wanted.llm_provider, "llm_provider")
    if endpoint.kind != "openai":
        raise Invalid.at("llm_provider", "names an HTTP agent. A judge needs an openai endpoint")
    return endpoint


@asynccontextmanager
async def _judge(
    endpoint: NewEndpoint, wanted: StartJudge, **options: int
) -> AsyncIterator[Callable[[Trial], Awaitable[Done]]]:
    async def judge(trial: Trial) -> Done:
        finding, tokens = Finding(error="The trial has no output to judge."), (0, 0)
        try:
            if trial.output is not None:
                said = await model.complete(judging.messages(wanted.criteria or "", trial), **_EXTRAS)
                finding, tokens = judging.read_judgement(said.text), (said.input_tokens, said.output_tokens)
        except CallFailed as failure:
            finding = Finding(error=str(failure))
        place = {"case_id": trial.case_id, "trial": trial.trial, "trace_id": trial.trace_id}
        named = {"name": wanted.score_name, "evaluator": wanted.llm_name}
        return Done([ResultRow.model_validate(place | named | finding._asdict())], *tokens)

    async with endpoints.opened(endpoint, wanted.timeout, **options) as line:
        from evalshelf.outbound.model import Model

        model = Model(line, wanted.llm_name)
        yield judge
