"""Jobs, and their leases."""

from typing import Any, NamedTuple, cast

from sqlalchemy import Select, select

from evalshelf.contracts.jobs import AnyJobKind, JobQuery
from evalshelf.rules.costs.usage import Usage, Use, packed, summed, unpacked
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.runs import runs
from evalshelf.store.tables import JobRow, table
from evalshelf.store.tables.base import Stamp

jobs = table(JobRow)
_DUE: dict[str, Any] = {"status": "pending", "cancelled": False, "error": None, "lease_until": 0}
_ENDED = {"lease_until": None, "waiting": None}


class StoredJob(NamedTuple):
    row: JobRow
    run_id: str | None
    set_name: str | None
    run_usage: str | None = None

    @property
    def usage(self) -> Usage:
        """Of its judges and, if it fills a run, of the agent."""
        judges = unpacked(self.row.usage)
        if not self.row.fills_run:
            return judges
        return [*(unpacked(self.run_usage) or [Use(calls=max(1, self.row.done))] * bool(judges)), *judges]


class JobValues(NamedTuple):
    """What a kind of job says about a new one. `JobRow` explains the fields."""

    kind: AnyJobKind
    request: dict[str, Any]
    total: int
    concurrency: int
    endpoint: str
    model: str | None = None
    fills_run: bool = False
    score_name: str | None = None
    criteria: str | None = None
    judge_version: int | None = None
    until_clear: dict[str, Any] | None = None


class Progress(NamedTuple):
    done: int
    input_tokens: int
    output_tokens: int


def _select(dataset_id: int) -> Select[*tuple[Any, ...]]:
    query = select(jobs, runs.c.run_id, runs.c.set_name, runs.c.usage.label("run_usage")).outerjoin(runs)
    return query.where(jobs.c.dataset_id == dataset_id).order_by(jobs.c.id.desc())


async def add(
    tx: Tx, dataset_id: int, run_pk: int | None, values: JobValues, stamp: Stamp, reads_traces: bool
) -> JobRow:
    row = await sql.add(
        tx,
        jobs,
        values,
        Progress(0, 0, 0),
        stamp,
        dataset_id=dataset_id,
        run_pk=run_pk,
        reads_traces=reads_traces,
        claims=0,
        **_DUE,
    )
    return cast(JobRow, row)


async def with_id(tx: Tx, dataset_id: int, job_id: int) -> StoredJob | None:
    row = await sql.first(tx, _select(dataset_id).where(jobs.c.id == job_id))
    return StoredJob(row, row.run_id, row.set_name, row.run_usage) if row else None


async def page(tx: Tx, dataset_id: int, wanted: JobQuery) -> tuple[int, list[StoredJob]]:
    exact = [
        (jobs.c.kind, wanted.kind),
        (jobs.c.status, wanted.status),
        (jobs.c.user_email, wanted.user_email and wanted.user_email.lower()),
        (runs.c.set_name, wanted.set),
        (runs.c.run_id, wanted.run_id),
    ]
    query = _select(dataset_id).where(*(column == value for column, value in exact if value is not None))
    if wanted.kind is None:
        # A program that is older than the other kinds expects a run.
        query = query.where(jobs.c.run_pk.is_not(None))
    count, rows = await sql.page(tx, query, wanted)
    return count, [StoredJob(row, row.run_id, row.set_name, row.run_usage) for row in rows]


async def active(tx: Tx, run_pk: int) -> list[JobRow]:
    query = jobs.select().where(jobs.c.run_pk == run_pk, jobs.c.lease_until.is_not(None))
    return await sql.every(tx, query.order_by(jobs.c.id))


async def that_filled(tx: Tx, run_pk: int) -> JobRow | None:
    query = jobs.select().where(jobs.c.run_pk == run_pk, jobs.c.fills_run)
    return cast(JobRow | None, await sql.first(tx, query))


async def of_judge(
    tx: Tx, dataset_id: int, kind: AnyJobKind, name: str, run_pk: int | None = None
) -> list[JobRow]:
    """Newest first."""
    query = jobs.select().filter_by(dataset_id=dataset_id, kind=kind, score_name=name, run_pk=run_pk)
    return await sql.every(tx, query.order_by(jobs.c.id.desc()))


async def any_due(tx: Tx, now: int) -> bool:
    return await sql.first(tx, select(jobs.c.id).where(jobs.c.lease_until < now).limit(1)) is not None


async def claim(tx: Tx, now: int, until: int) -> JobRow | None:
    due = select(jobs.c.id).where(jobs.c.lease_until < now).order_by(jobs.c.id).limit(1)
    statement = jobs.update().where(jobs.c.id == due.with_for_update(skip_locked=True).scalar_subquery())
    claimed = statement.values(status="in_progress", lease_until=until, claims=jobs.c.claims + 1)
    return cast(JobRow | None, await sql.first(tx, claimed.returning(jobs)))


async def renew(tx: Tx, job: JobRow, until: int, progress: Progress, waiting: str | None) -> bool:
    added = {name: jobs.c[name] + amount for name, amount in progress._asdict().items()}
    return await _change_if_held(tx, job, lease_until=until, waiting=waiting, **added)


async def add_usage(tx: Tx, job_id: int, usage: Usage) -> None:
    if usage:
        before = unpacked(await tx.scalar(select(jobs.c.usage).where(jobs.c.id == job_id)))
        await tx.execute(
            jobs.update().where(jobs.c.id == job_id).values(usage=packed(summed([*before, *usage])))
        )


async def expect(tx: Tx, job: JobRow, done: int, steps: int) -> None:
    """So many are done, and so many still to take."""
    await _change_if_held(tx, job, done=done, total=done + steps)


async def hand_back(tx: Tx, job: JobRow) -> None:
    await _change_if_held(tx, job, lease_until=0, waiting=None)


async def end(tx: Tx, job: JobRow, error: str | None, result: dict[str, Any] | None) -> bool:
    status = "failed" if error else "completed"
    return await _change_if_held(tx, job, status=status, error=error, result=result, **_ENDED)


async def reopen(tx: Tx, job_id: int, undone: int) -> None:
    """Counts as a claim, since a worker may not have noticed yet that the job was cancelled."""
    counts = {"claims": jobs.c.claims + 1, "done": jobs.c.done - undone}
    await tx.execute(jobs.update().where(jobs.c.id == job_id).values(_DUE | counts))


async def _change_if_held(tx: Tx, job: JobRow, **values: Any) -> bool:
    """False if the job has ended, or another worker has claimed it."""
    held = jobs.c.id == job.id, jobs.c.claims == job.claims, jobs.c.lease_until.is_not(None)
    return (await tx.execute(jobs.update().where(*held).values(values))).rowcount == 1


async def cancel(tx: Tx, job_id: int, reason: str) -> bool:
    ended = {"status": "failed", "cancelled": True, "error": reason, **_ENDED}
    going = jobs.update().where(jobs.c.id == job_id, jobs.c.lease_until.is_not(None))
    return (await tx.execute(going.values(ended))).rowcount == 1
