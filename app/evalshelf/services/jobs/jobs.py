"""Adds, reads, cancels and resumes jobs."""

from collections.abc import Sequence

from evalshelf.contracts.base import Page, moment
from evalshelf.contracts.errors import Conflict, NotFound
from evalshelf.contracts.jobs import Job, JobQuery
from evalshelf.contracts.runs import RunScope, RunStatus
from evalshelf.contracts.scores import Scaling
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs.prices import Prices
from evalshelf.services.common import authorship, links
from evalshelf.services.common.prices import prices_for
from evalshelf.services.runs import baselines
from evalshelf.services.runs.lookup import resolve_run_id
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import findings, jobs, runs
from evalshelf.store.database import Database, Tx
from evalshelf.store.jobs import JobValues, StoredJob
from evalshelf.store.tables import JobRow, RunRow
from evalshelf.store.tables.base import Authored

_COPIED = Job.model_fields.keys() & JobRow.model_fields.keys() - Authored.model_fields.keys()


async def page(db: Database, caller: Caller, wanted: JobQuery) -> Page[Job]:
    """Newest first. Those without a run come only when their kind is asked for."""
    caller.require("evals:read")
    async with db.read() as tx:
        run_id = await resolve_run_id(tx, caller, db.now(), wanted.run_id, RunScope(set=wanted.set))
        count, found = await jobs.page(tx, caller.dataset_id, wanted.model_copy(update={"run_id": run_id}))
        return Page(count=count, results=await _contracts(tx, caller, found))


async def get(db: Database, caller: Caller, job_id: int) -> Job:
    caller.require("evals:read")
    async with db.read() as tx:
        return await shown(tx, caller, job_id)


async def cancel(db: Database, caller: Caller, job_id: int) -> Job:
    """What is done stays. Nothing more is stored once this returns."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        job = (await _find(tx, caller, job_id)).row
        if await jobs.cancel(tx, job_id, f"Cancelled by {caller.creator.username}."):
            await set_run_status(writer, job, "failed")
        elif not job.cancelled:
            raise Conflict(f"The job has already {job.status}.")
        return await shown(tx, caller, job_id)


async def resume(db: Database, caller: Caller, job_id: int) -> Job:
    """Does what a failed or cancelled job has left. A trial that is stored stays, even a crashed one."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        job = (await _find(writer.tx, caller, job_id)).row
        if job.status != "failed":
            state = "has completed" if job.status == "completed" else "is still going"
            raise Conflict(f"Only a failed or cancelled job can be resumed, and this one {state}.")
        await reopen(writer, job)
        return await shown(writer.tx, caller, job_id)


async def reopen(writer: RunWriter, job: JobRow) -> None:
    """A judge is asked again where it gave an error that has not become a score."""
    tx = writer.tx
    for run in await runs.with_ids(tx, [job.run_pk] if job.run_pk else []):
        await check_alone(tx, run.id, job.score_name)
        if job.fills_run:
            baselines.check_takes_trials(run)
        else:
            await baselines.check_takes_judge(tx, run, job.score_name or "", job.judge_version or 0)
    await jobs.reopen(tx, job.id, await findings.forget_errors(tx, job.id))
    await set_run_status(writer, job, "in_progress")


async def check_alone(tx: Tx, run_pk: int, score_name: str | None) -> None:
    """One job at a time gives a run the scores of one name, and none while another fills it."""
    for other in await jobs.active(tx, run_pk):
        if other.fills_run or score_name in (None, other.score_name):
            doing = f"judging {other.score_name} on" if other.score_name else "filling"
            raise Conflict(f"The job {other.id} is already {doing} this run.")


async def shown(tx: Tx, caller: Caller, job_id: int) -> Job:
    return (await _contracts(tx, caller, [await _find(tx, caller, job_id)]))[0]


async def add(writer: RunWriter, run: RunRow | None, values: JobValues) -> Job:
    """Under the writer's lock, so that no run is approved while it gets a job."""
    caller, stamp = writer.caller, authorship.stamp(writer.caller, writer.now)
    run_pk = run.id if run else None
    row = await jobs.add(writer.tx, caller.dataset_id, run_pk, values, stamp, caller.may("traces:read"))
    return await shown(writer.tx, caller, row.id)


async def active(tx: Tx, caller: Caller, run: RunRow) -> list[Job]:
    rows = await jobs.active(tx, run.id)
    return await _contracts(tx, caller, [StoredJob(row, run.run_id, run.set_name, run.usage) for row in rows])


async def tests_of(tx: Tx, caller: Caller, name: str) -> list[Job]:
    """Newest first."""
    rows = await jobs.of_judge(tx, caller.dataset_id, "rubric_test", name)
    return await _contracts(tx, caller, [StoredJob(row, None, None) for row in rows])


async def set_run_status(writer: RunWriter, job: JobRow, status: RunStatus) -> None:
    """A run that is a job's own goes as the job does."""
    for run in await runs.with_ids(writer.tx, [job.run_pk] if job.run_pk and job.fills_run else []):
        await writer.set_status(run, status)


async def _find(tx: Tx, caller: Caller, job_id: int) -> StoredJob:
    if (found := await jobs.with_id(tx, caller.dataset_id, job_id)) is None:
        raise NotFound(f"There is no job with the id {job_id}.")
    return found


async def _contracts(tx: Tx, caller: Caller, found: Sequence[StoredJob]) -> list[Job]:
    prices = await prices_for(tx, caller, (stored.usage for stored in found))
    return [_contract(caller, stored, prices) for stored in found]


def _contract(caller: Caller, stored: StoredJob, prices: Prices) -> Job:
    row = stored.row
    found = links.of_job(caller, row.id, row.status, stored.run_id, row.score_name)
    if (asked := row.until_clear) and stored.run_id:
        scaling = Scaling.model_validate(asked, extra="ignore")
        compare = links.of_comparison(caller, asked["baseline"], stored.run_id, asked["margin"], scaling)
        found["compare"] = compare["page"]
    job = Job(
        **{name: getattr(row, name) for name in _COPIED},
        **authorship.shown(row),
        run_id=stored.run_id,
        set=stored.set_name,
        judges=row.request.get("judges", []),
        links=found,
        **prices.priced(stored.usage, moment(row.created_at), "trial" if row.fills_run else None),
    )
    if job.result and not caller.may("traces:read"):
        for dissent in job.result.disagreements:
            # It can quote the trace.
            dissent.reasoning = dissent.reasoning if dissent.run_id else None
    return job
