"""The job that sends every case of a set to an agent or a model."""

import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalshelf.contracts import limits
from evalshelf.contracts.cases import Case
from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.jobs import Job, StartRun
from evalshelf.contracts.runs import new_run_id
from evalshelf.contracts.until_clear import Settle, UntilClear
from evalshelf.outbound import agent
from evalshelf.outbound.failures import CallFailed
from evalshelf.outbound.model import Model
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import as_text, listing
from evalshelf.rules.compare.until_clear import baseline_warning
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.runs.incoming import IncomingScore, IncomingTrial, Results, TrialKey
from evalshelf.rules.scoring import checks
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.services.compare import until_clear
from evalshelf.services.compare.lookup import load_comparison
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.services.jobs.steps import Step, StepResult
from evalshelf.services.runs import tallies
from evalshelf.services.runs.claims import RunClaim
from evalshelf.services.runs.lookup import find_run
from evalshelf.services.runs.rescaled import Rescaled
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.sets.lookup import find_set
from evalshelf.store import cases, runs, trials
from evalshelf.store import jobs as stored_jobs
from evalshelf.store.database import Database
from evalshelf.store.jobs import JobValues
from evalshelf.store.tables import JobRow, RunRow


class _Reply(NamedTuple):
    answer: Answer
    input_tokens: int = 0
    output_tokens: int = 0


# Takes a case, a trial's number and its trace id.
_Ask = Callable[[Case, int, str], Awaitable[_Reply]]


async def start(db: Database, caller: Caller, name: str, wanted: StartRun) -> Job:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        stored = await find_set(tx, caller, name)
        is_model = (await endpoints.find(tx, caller, wanted.endpoint, "endpoint")).kind == "openai"
        if is_model and not wanted.model:
            raise Invalid.at("model", f"is required, since {wanted.endpoint} serves models")
        if not is_model and (wanted.model or wanted.system_prompt):
            raise Invalid(f"{wanted.endpoint} is an HTTP agent, which takes no model or system_prompt.")
        if not (total := stored.case_count * wanted.trials):
            raise Invalid(f"The set {name} has no cases.")
        rounds = max(wanted.trials, wanted.until_clear.max_rounds if wanted.until_clear else 0)
        if (most := stored.case_count * rounds) > limits.RESULT_ROWS:
            field = "trials" if rounds == wanted.trials else "until_clear.max_rounds"
            raise Invalid.at(field, f"makes {most:,} trials, over the limit of {limits.RESULT_ROWS:,}")
        run_id, version = wanted.run_name or new_run_id(), wanted.version or wanted.model or wanted.endpoint
        if taken := await runs.named(tx, caller.dataset_id, run_id):
            if taken.row.status != "failed" or await trials.facts(tx, taken.row):
                raise Conflict(f"A run named {run_id!r} already exists.")
            # It failed before its first trial, so this is the corrected try.
            await writer.delete_run(taken.row)
        stated = Attribution(claim(stored.revision.agent), claim(version))
        claimed = RunClaim(run_id, stated, name, stored.revision.number)
        run = await writer.open_run(claimed, "pending", metadata=wanted.metadata)
        job = JobValues(
            "run",
            wanted.model_dump(),
            total,
            wanted.max_concurrency,
            wanted.endpoint,
            wanted.model,
            fills_run=True,
            until_clear=await _clearing(writer, run, wanted.until_clear) if wanted.until_clear else None,
        )
        return await jobs.add(writer, run, job)


async def settle(db: Database, caller: Caller, wanted: Settle) -> Job:
    """A new run like the candidate, since its endpoint may have changed since it answered."""
    caller.require("evals:read", "evals:write")
    async with db.read() as tx:
        pair = RunPair(baseline=wanted.baseline, candidate=wanted.candidate)
        compared = await load_comparison(tx, caller, db.now(), pair)
        baseline, candidate = compared.baseline.row, compared.candidate.row
        if (job := await stored_jobs.that_filled(tx, candidate.id)) is None:
            raise Invalid.at("candidate", "was not made by an endpoint. Run it again with --until-clear")
    if (lacking := until_clear.beyond_a_job(compared)) and not wanted.allow_problems:
        raise Invalid(f"A new run would lack {listing(lacking)}, since it gets only built-in checks.")
    asked = wanted.model_dump(exclude={"candidate"}) | {"baseline": baseline.run_id}
    changes = {"run_name": None, "version": candidate.version, "trials": 1, "until_clear": asked}
    return await start(db, caller, candidate.set_name, StartRun.model_validate(job.request | changes))


async def _clearing(writer: RunWriter, run: RunRow, wanted: UntilClear) -> dict[str, Any]:
    """With the baseline's id, since an alias may name another run by the next round."""
    tx, caller = writer.tx, writer.caller
    caller.require("evals:read")
    await Rescaled.by(tx, caller, wanted)
    baseline = (await find_run(tx, caller, writer.now, wanted.baseline, other=run)).row
    if baseline.id == run.id:
        raise Invalid.at("until_clear.baseline", "is the run itself")
    warning = baseline_warning(tallies.stored_totals(baseline))
    return wanted.model_dump() | {"baseline": baseline.run_id, "warning": warning}


@asynccontextmanager
async def steps(db: Database, caller: Caller, job: JobRow, run: RunRow) -> AsyncIterator[list[Step]]:
    wanted = StartRun.model_validate(job.request)
    async with db.read() as tx:
        endpoint = await endpoints.find(tx, caller, wanted.endpoint, "endpoint")
        versions = await cases.versions(tx, at, archived=False) if (at := tallies.pin(run)) else []
        done = set(await trials.keys(tx, run, with_crashed=True))
    by_id = {version.case_id: version for version in versions}
    todo = [(TrialKey(i, n), False) for n in range(wanted.trials) for i in by_id if (i, n) not in done]
    if job.until_clear and not todo:
        asked = Settle.model_validate(job.until_clear | {"candidate": run.run_id}, extra="ignore")
        found = await until_clear.next_trials(db, caller, asked)
        todo = [(TrialKey(trial.case_id, trial.trial), trial.rerun) for trial in found.trials]

    async def ask_agent(case: Case, number: int, trace_id: str) -> _Reply:
        return _Reply(await agent.ask(connection, case.input, case.id, number, trace_id))

    async def ask_model(case: Case, _number: int, _trace_id: str) -> _Reply:
        said = await model.complete(_messages(wanted.system_prompt, case.input))
        return _Reply(Answer(said.text, said.tools), said.input_tokens, said.output_tokens)

    async with endpoints.connect(endpoint, wanted.timeout) as connection:
        connection.has_answered = bool(done)
        model = Model(connection, wanted.model or "")
        ask = ask_model if wanted.model else ask_agent
        yield [partial(_trial, ask, wanted, by_id[key.case_id], key.number, rerun) for key, rerun in todo]


async def _trial(ask: _Ask, wanted: StartRun, version: CaseVersion, number: int, rerun: bool) -> StepResult:
    case, key, began = version.case(), TrialKey(version.case_id, number), time.perf_counter()
    # An agent may continue the trace. A model's provider sends none.
    trace_id = None if wanted.model else secrets.token_hex(16)

    def timed() -> IncomingTrial:
        return IncomingTrial(trace_id, latency_ms=round((time.perf_counter() - began) * 1000, 1), rerun=rerun)

    try:
        answer, input_tokens, output_tokens = await ask(case, number, trace_id or "")
    except CallFailed as failure:
        return StepResult(Results({key: replace(timed(), agent_error=str(failure))}, []))
    trial = replace(timed(), output=answer.output, tools_called=answer.tools_called, answered=True)
    scores = [
        IncomingScore(name, checks.BUILT_IN[name](case, answer), key, trace_id=trace_id)
        for name in dict.fromkeys(wanted.checks)
    ]
    return StepResult(Results({key: trial}, scores), input_tokens, output_tokens)


def _messages(system_prompt: str | None, given: Any) -> list[Any]:
    """A case that is a chat is sent as one."""
    chat = given.get("messages") if isinstance(given, dict) else given
    is_chat = isinstance(chat, list) and chat and all(isinstance(m, dict) and "role" in m for m in chat)
    system = [{"role": "system", "content": system_prompt}] if system_prompt else []
    return system + (
        chat if is_chat and isinstance(chat, list) else [{"role": "user", "content": as_text(given)}]
    )
