"""The job that sends every case of a set to an agent or a model."""

import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.cases import Case
from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.jobs import Job, StartRun
from evalshelf.contracts.runs import ResultRow, new_run_id
from evalshelf.outbound.failures import CallFailed
from evalshelf.rules import checks
from evalshelf.rules.access import Caller
from evalshelf.rules.answers import Answer
from evalshelf.rules.attribution import claim
from evalshelf.rules.revisions import CaseVersion
from evalshelf.rules.wording import as_text
from evalshelf.services import endpoints, jobs, recording, revising, tallies
from evalshelf.services.job_work import Done, Step
from evalshelf.services.recording import RunClaim
from evalshelf.store import accounts, cases, runs, trials
from evalshelf.store.database import Database
from evalshelf.store.tables import JobRow, RunRow

# Takes a case and its trial's result row, and returns the answer with the tokens in and out.
_Ask = Callable[[Case, ResultRow], Awaitable[tuple[Answer, int, int]]]


async def start(db: Database, caller: Caller, name: str, wanted: StartRun) -> Job:
    caller.require("evals:write")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        stored = await revising.find(tx, caller, name)
        is_model = (await endpoints.find(tx, caller, wanted.endpoint, "endpoint")).kind == "openai"
        if is_model and not wanted.model:
            raise Invalid.at("model", f"is required, since {wanted.endpoint} serves models")
        if not is_model and (wanted.model or wanted.system_prompt):
            raise Invalid(f"{wanted.endpoint} is an HTTP agent, which takes no model or system_prompt.")
        if not (total := stored.case_count * wanted.trials):
            raise Invalid(f"The set {name} has no cases.")
        if total > limits.RESULT_ROWS:
            raise Invalid.at("trials", f"makes {total:,} trials, over the limit of {limits.RESULT_ROWS:,}")
        run_id, version = wanted.run_name or new_run_id(), wanted.version or wanted.model or wanted.endpoint
        if taken := await runs.named(tx, caller.dataset_id, run_id):
            if taken.row.status != "failed" or await trials.facts(tx, taken.row):
                raise Conflict(f"A run named {run_id!r} already exists.")
            # It failed before its first trial, so this is the corrected try.
            await runs.delete(tx, taken.row.id)
        claimed = RunClaim(run_id, claim(stored.revision.agent), claim(version), name, stored.revision.number)
        run = await recording.open_run(tx, caller, db.now(), claimed)
        await runs.change(tx, run.id, status="pending", run_metadata=wanted.metadata)
        return await jobs.queue(tx, caller, db.now(), run, wanted, total)


@asynccontextmanager
async def steps(db: Database, caller: Caller, job: JobRow, run: RunRow) -> AsyncIterator[Iterable[Step]]:
    wanted = StartRun.model_validate(job.request)
    async with db.read() as tx:
        endpoint = await endpoints.find(tx, caller, wanted.endpoint, "endpoint")
        versions = await cases.versions(tx, at, archived=False) if (at := tallies.pin(run)) else []
        done = {(case_id, number) for case_id, number, _ in await trials.facts(tx, run)}

    async def ask_agent(case: Case, row: ResultRow) -> tuple[Answer, int, int]:
        from evalshelf.outbound import agent

        row.trace_id = secrets.token_hex(16)
        return await agent.ask(line, case.input, case.id, row.trial, row.trace_id), 0, 0

    async def ask_model(case: Case, _: ResultRow) -> tuple[Answer, int, int]:
        said = await model.complete(_messages(wanted.system_prompt, case.input))
        return Answer(said.text, said.tools), said.input_tokens, said.output_tokens

    async with endpoints.opened(endpoint, wanted.timeout) as line:
        line.has_answered = bool(done)
        if wanted.model:
            from evalshelf.outbound.model import Model

            model = Model(line, wanted.model)
        yield (
            partial(_trial, ask_model if wanted.model else ask_agent, wanted, version, number)
            for number in range(wanted.trials)
            for version in versions
            if (version.case_id, number) not in done
        )


async def _trial(ask: _Ask, wanted: StartRun, version: CaseVersion, number: int) -> Done:
    case, began = version.case(), time.perf_counter()
    row = ResultRow.model_construct(case_id=case.id, trial=number)
    try:
        answer, *tokens = await ask(case, row)
    except CallFailed as failure:
        row.agent_error = str(failure)
        return Done([row])
    finally:
        row.latency_ms = round((time.perf_counter() - began) * 1000, 1)
    row.output, row.tools_called = answer.output, answer.tools_called
    scores = [
        ResultRow(case_id=case.id, trial=number, name=name, **checks.BUILT_IN[name](case, answer)._asdict())
        for name in dict.fromkeys(wanted.checks)
    ]
    return Done([row, *scores], *tokens)


def _messages(system_prompt: str | None, given: Any) -> list[Any]:
    """A case that is a chat is sent as one."""
    chat = given.get("messages") if isinstance(given, dict) else given
    is_chat = isinstance(chat, list) and chat and all(isinstance(m, dict) and "role" in m for m in chat)
    system = [{"role": "system", "content": system_prompt}] if system_prompt else []
    return system + (
        chat if is_chat and isinstance(chat, list) else [{"role": "user", "content": as_text(given)}]
    )
