"""Queues, reads and cancels jobs."""

from evalshelf.contracts.base import Page
from evalshelf.contracts.errors import Conflict, NotFound
from evalshelf.contracts.jobs import Job, JobKind, JobQuery, RunDetail, StartJudge, StartRun
from evalshelf.contracts.runs import RunScope
from evalshelf.rules.access import Caller
from evalshelf.services import authorship, links, run_lookup, tallies
from evalshelf.store import accounts, jobs, runs
from evalshelf.store.database import Database, Tx
from evalshelf.store.jobs import StoredJob
from evalshelf.store.tables import JobRow, RunRow


async def page(db: Database, caller: Caller, wanted: JobQuery) -> Page[Job]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        run_id = await run_lookup.id_of(tx, caller, db.now(), wanted.run_id, RunScope(set=wanted.set))
        count, found = await jobs.page(tx, caller.dataset_id, wanted.model_copy(update={"run_id": run_id}))
    return Page(count=count, results=[_contract(caller, stored) for stored in found])


async def get(db: Database, caller: Caller, job_id: int) -> Job:
    caller.require("evals:read")
    async with db.read() as tx:
        return _contract(caller, await _find(tx, caller, job_id))


async def run_with_judges(db: Database, caller: Caller, reference: str, scope: RunScope) -> RunDetail:
    caller.require("evals:read")
    async with db.read() as tx:
        stored = await run_lookup.find(tx, caller, db.now(), reference, scope)
        run, active = stored.row, await jobs.active(tx, stored.row.id, "judge")
    pending = [_contract(caller, StoredJob(row, run.run_id, run.set_name)) for row in active]
    return RunDetail(**dict(run_lookup.contract(caller, db.now(), stored)), pending_judges=pending)


async def cancel(db: Database, caller: Caller, job_id: int) -> Job:
    """What is done stays. Nothing more is stored once this returns."""
    caller.require("evals:write")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        job = (await _find(tx, caller, job_id)).row
        if await jobs.cancel(tx, job_id, f"Cancelled by {caller.creator.username}."):
            await settle(tx, job, completed=False)
        elif not job.cancelled:
            raise Conflict(f"The job has already {job.status}.")
        return _contract(caller, await _find(tx, caller, job_id))


async def queue(
    tx: Tx, caller: Caller, now: int, run: RunRow, request: StartRun | StartJudge, total: int
) -> Job:
    kind: JobKind = "run" if isinstance(request, StartRun) else "judge"
    values = {"run_pk": run.id, "kind": kind, "request": request.model_dump(), "total": total}
    row = await jobs.add(
        tx, values | authorship.stamp(caller, now) | {"reads_traces": caller.may("traces:read")}
    )
    return _contract(caller, StoredJob(row, run.run_id, run.set_name))


async def settle(tx: Tx, job: JobRow, completed: bool) -> None:
    """Adds the run up once its job has ended. A run that its own job did not finish has failed."""
    [run] = await runs.with_ids(tx, [job.run_pk])
    status = {"status": "completed" if completed else "failed"} if job.kind == "run" else {}
    await tallies.rebuild(tx, run, **status)


async def _find(tx: Tx, caller: Caller, job_id: int) -> StoredJob:
    if (found := await jobs.with_id(tx, caller.dataset_id, job_id)) is None:
        raise NotFound(f"There is no job with the id {job_id}.")
    return found


def _contract(caller: Caller, stored: StoredJob) -> Job:
    row, asked = stored.row, stored.row.request
    copied = "id kind status cancelled done total error input_tokens output_tokens"
    return Job(
        **{name: getattr(row, name) for name in copied.split()},
        **authorship.shown(row),
        run_id=stored.run_id,
        set=stored.set_name,
        endpoint=asked.get("endpoint") or asked["llm_provider"],
        model=asked.get("model") or asked.get("llm_name"),
        score_name=asked.get("score_name"),
        criteria=asked.get("criteria"),
        links=links.of_job(caller, row.id, stored.run_id, active=row.lease_until is not None),
    )
