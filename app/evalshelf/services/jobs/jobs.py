"""Adds, reads and cancels jobs."""

from evalshelf.contracts.base import Page
from evalshelf.contracts.errors import Conflict, NotFound
from evalshelf.contracts.jobs import Job, JobQuery
from evalshelf.contracts.runs import RunScope, RunStatus
from evalshelf.contracts.scores import Scaling
from evalshelf.rules.common.access import Caller
from evalshelf.services.common import authorship, links
from evalshelf.services.runs.lookup import resolve_run_id
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import jobs, runs
from evalshelf.store.database import Database, Tx
from evalshelf.store.jobs import JobValues, StoredJob
from evalshelf.store.tables import JobRow, RunRow
from evalshelf.store.tables.base import Authored

_COPIED = Job.model_fields.keys() & JobRow.model_fields.keys() - Authored.model_fields.keys()


async def page(db: Database, caller: Caller, wanted: JobQuery) -> Page[Job]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        run_id = await resolve_run_id(tx, caller, db.now(), wanted.run_id, RunScope(set=wanted.set))
        count, found = await jobs.page(tx, caller.dataset_id, wanted.model_copy(update={"run_id": run_id}))
    return Page(count=count, results=[_contract(caller, stored) for stored in found])


async def get(db: Database, caller: Caller, job_id: int) -> Job:
    caller.require("evals:read")
    async with db.read() as tx:
        return _contract(caller, await _find(tx, caller, job_id))


async def cancel(db: Database, caller: Caller, job_id: int) -> Job:
    """What is done stays. Nothing more is stored once this returns."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        job = (await _find(tx, caller, job_id)).row
        if await jobs.cancel(tx, job_id, f"Cancelled by {caller.creator.username}."):
            await end_run(writer, job, "failed")
        elif not job.cancelled:
            raise Conflict(f"The job has already {job.status}.")
        return _contract(caller, await _find(tx, caller, job_id))


async def add(writer: RunWriter, run: RunRow, values: JobValues) -> Job:
    """Under the writer's lock, so that no run is approved while it gets a job."""
    caller, stamp = writer.caller, authorship.stamp(writer.caller, writer.now)
    row = await jobs.add(writer.tx, run.id, values, stamp, caller.may("traces:read"))
    return _contract(caller, StoredJob(row, run.run_id, run.set_name))


async def active(tx: Tx, caller: Caller, run: RunRow) -> list[Job]:
    return [
        _contract(caller, StoredJob(row, run.run_id, run.set_name)) for row in await jobs.active(tx, run.id)
    ]


async def end_run(writer: RunWriter, job: JobRow, status: RunStatus) -> None:
    """A run that is a job's own ends as the job does."""
    for run in await runs.with_ids(writer.tx, [job.run_pk] if job.fills_run else []):
        await writer.set_status(run, status)


async def _find(tx: Tx, caller: Caller, job_id: int) -> StoredJob:
    if (found := await jobs.with_id(tx, caller.dataset_id, job_id)) is None:
        raise NotFound(f"There is no job with the id {job_id}.")
    return found


def _contract(caller: Caller, stored: StoredJob) -> Job:
    row = stored.row
    found = links.of_job(caller, row.id, stored.run_id, active=row.lease_until is not None)
    if asked := row.until_clear:
        scaling = Scaling.model_validate(asked, extra="ignore")
        compare = links.of_comparison(caller, asked["baseline"], stored.run_id, asked["margin"], scaling)
        found["compare"] = compare["page"]
    return Job(
        **{name: getattr(row, name) for name in _COPIED},
        **authorship.shown(row),
        run_id=stored.run_id,
        set=stored.set_name,
        links=found,
    )
