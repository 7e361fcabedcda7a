"""The job in which a model scores a run's outputs against a rubric, and a try on a few of them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.jobs import Job, RunDetail, StartJudge, Tried, TriedTrial
from evalshelf.contracts.runs import RunScope, Trial
from evalshelf.outbound.failures import CallFailed
from evalshelf.outbound.model import Model
from evalshelf.rules.common.access import Caller
from evalshelf.rules.runs.incoming import IncomingScore, Results, TrialKey
from evalshelf.rules.scoring import judging, passing
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.services.jobs.steps import Step, StepResult, mark
from evalshelf.services.runs import baselines
from evalshelf.services.runs.lookup import find_run, run_contract, run_status
from evalshelf.services.runs.trials import trials_with_keys
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import evaluators, scores, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.jobs import JobValues
from evalshelf.store.tables import JobRow, RunRow

TRIED_TRIALS = 5
_EXTRAS = {
    "temperature": 0,
    "response_format": {
        "type": "json_schema",
        "json_schema": {"name": "judgement", "strict": True, "schema": judging.ANSWER_SCHEMA},
    },
}


class _Pass(NamedTuple):
    run: RunRow
    # With its rubric filled in.
    request: StartJudge
    # The trials that did not crash. The others fail every evaluator anyway.
    trials: list[TrialKey]
    scale: Scale


async def start(db: Database, caller: Caller, reference: str, wanted: StartJudge) -> Job:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        run, wanted, keys, _ = await _prepare(writer.tx, caller, db.now(), reference, wanted)
        baselines.check_takes_evaluator(run, wanted.score_name)
        for other in await jobs.active(writer.tx, caller, run):
            if other.score_name == wanted.score_name:
                raise Conflict(f"The job {other.id} is already judging {wanted.score_name} on this run.")
        job = JobValues(
            kind="judge",
            request=wanted.model_dump(),
            total=len(keys),
            concurrency=wanted.max_concurrency,
            endpoint=wanted.llm_provider,
            model=wanted.llm_name,
            score_name=wanted.score_name,
            criteria=wanted.criteria,
        )
        return await jobs.add(writer, run, job)


async def run_with_judges(db: Database, caller: Caller, reference: str, scope: RunScope) -> RunDetail:
    caller.require("evals:read")
    async with db.read() as tx:
        stored = await find_run(tx, caller, db.now(), reference, scope)
        pending = [job for job in await jobs.active(tx, caller, stored.row) if job.kind == "judge"]
    return RunDetail(**dict(run_contract(caller, db.now(), stored)), pending_judges=pending)


async def try_out(db: Database, caller: Caller, reference: str, wanted: StartJudge) -> Tried:
    """Judges a few cases from across the run, at once, and stores nothing."""
    caller.require("evals:read", "evals:write")
    async with db.read() as tx:
        run, wanted, keys, scale = await _prepare(tx, caller, db.now(), reference, wanted)
        endpoint = await _endpoint(tx, caller, wanted)
        firsts = sorted({key.case_id: key for key in reversed(keys)}.values())
        chosen = sorted({firsts[n * len(firsts) // TRIED_TRIALS] for n in range(TRIED_TRIALS)})
        found = await trials_with_keys(tx, caller, run, chosen)
    room = asyncio.Semaphore(wanted.max_concurrency)

    async def one(trial: Trial) -> StepResult:
        async with room:
            return await judge(trial)

    async with _judge(endpoint, wanted, attempts=2) as judge:
        outcomes = await asyncio.gather(*map(one, found), return_exceptions=True)
    tried = Tried(results=[], input_tokens=0, output_tokens=0)
    for trial, done in zip(found, outcomes, strict=True):
        if isinstance(done, BaseException):
            raise done
        score, _, reasoning, error = done.results.scores[0].finding
        passed = passing.verdict(score, None, error, scale)
        said = {"score": score, "passed": passed, "reasoning": reasoning, "error": error}
        tried.results.append(TriedTrial.model_validate(dict(trial) | said))
        tried.input_tokens += done.input_tokens
        tried.output_tokens += done.output_tokens
    return tried


@asynccontextmanager
async def steps(db: Database, caller: Caller, job: JobRow, run: RunRow) -> AsyncIterator[list[Step]]:
    wanted = StartJudge.model_validate(job.request)
    async with db.read() as tx:
        endpoint = await _endpoint(tx, caller, wanted)
        done = await scores.trials_marked(tx, run.id, mark(job))
        keys = [key for key in await trials.keys(tx, run, with_crashed=False) if key not in done]

    async def step(key: TrialKey) -> StepResult:
        async with db.read() as tx:
            [trial] = await trials_with_keys(tx, caller, run, [key])
        return await judge(trial)

    async with _judge(endpoint, wanted) as judge:
        yield [partial(step, key) for key in keys]


async def _prepare(tx: Tx, caller: Caller, now: int, reference: str, wanted: StartJudge) -> _Pass:
    """Refuses a pass that could not work."""
    run = (await find_run(tx, caller, now, reference)).row
    if (status := run_status(run, now)) != "completed":
        raise Conflict(f"Only a completed run can be judged, and this one is {status.replace('_', ' ')}.")
    name = await evaluators.spelling(tx, caller.dataset_id, wanted.score_name)
    known = {row.name: row for row in await evaluators.listed(tx, caller.dataset_id)}.get(name)
    if (criteria := wanted.criteria or (known.criteria if known else None)) is None:
        raise Invalid.at("criteria", f"is required, since no rubric is saved as {wanted.score_name!r}")
    await _endpoint(tx, caller, wanted)
    scale = evaluators.scale_of(known) if known else DEFAULT_SCALE
    if not scale.is_within_unit:
        raise Invalid.at("score_name", "has a scale outside 0 to 1, which a judge cannot score on")
    if not await trials.any_output(tx, run, traced=caller.may("traces:read")):
        raise Invalid("The run has no outputs to judge. Record them in an 'output' column, or in traces.")
    keys = await trials.keys(tx, run, with_crashed=False)
    return _Pass(run, wanted.model_copy(update={"score_name": name, "criteria": criteria}), keys, scale)


async def _endpoint(tx: Tx, caller: Caller, wanted: StartJudge) -> NewEndpoint:
    endpoint = await endpoints.find(tx, caller, wanted.llm_provider, "llm_provider")
    if endpoint.kind != "openai":
        raise Invalid.at("llm_provider", "names an HTTP agent. A judge needs an openai endpoint")
    return endpoint


@asynccontextmanager
async def _judge(
    endpoint: NewEndpoint, wanted: StartJudge, **options: int
) -> AsyncIterator[Callable[[Trial], Awaitable[StepResult]]]:
    async def judge(trial: Trial) -> StepResult:
        finding, tokens = Finding(error="The trial has no output to judge."), (0, 0)
        try:
            if trial.output is not None:
                said = await model.complete(judging.messages(wanted.criteria or "", trial), **_EXTRAS)
                finding, tokens = judging.read_judgement(said.text), (said.input_tokens, said.output_tokens)
        except CallFailed as failure:
            finding = Finding(error=str(failure))
        key = TrialKey(trial.case_id, trial.trial)
        score = IncomingScore(wanted.score_name, finding, key, "judge", wanted.llm_name, trial.trace_id)
        return StepResult(Results({}, [score]), *tokens)

    async with endpoints.connect(endpoint, wanted.timeout, **options) as connection:
        model = Model(connection, wanted.llm_name)
        yield judge
