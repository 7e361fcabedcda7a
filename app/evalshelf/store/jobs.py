"""Jobs, and their leases."""

from typing import Any, NamedTuple, cast

from sqlalchemy import Select, select

from evalshelf.contracts.jobs import JobKind, JobQuery
from evalshelf.store import sql
from evalshelf.store.accounts import datasets, tenants
from evalshelf.store.database import Tx
from evalshelf.store.runs import runs
from evalshelf.store.tables import JobRow, table

jobs = table(JobRow)


class StoredJob(NamedTuple):
    row: JobRow
    run_id: str
    set_name: str


def _select(dataset_id: int) -> Select[*tuple[Any, ...]]:
    query = select(jobs, runs.c.run_id, runs.c.set_name).join(runs).where(runs.c.dataset_id == dataset_id)
    return query.order_by(jobs.c.id.desc())


async def add(tx: Tx, values: sql.Values) -> JobRow:
    fresh = {"status": "pending", "cancelled": False}
    counters = dict.fromkeys(["done", "input_tokens", "output_tokens", "lease_until", "claims"], 0)
    return cast(JobRow, await sql.add(tx, jobs, {**fresh, **counters, **values}))


async def with_id(tx: Tx, dataset_id: int, job_id: int) -> StoredJob | None:
    row = await sql.first(tx, _select(dataset_id).where(jobs.c.id == job_id))
    return StoredJob(row, row.run_id, row.set_name) if row else None


async def page(tx: Tx, dataset_id: int, wanted: JobQuery) -> tuple[int, list[StoredJob]]:
    exact = [
        (jobs.c.kind, wanted.kind),
        (jobs.c.status, wanted.status),
        (jobs.c.user_email, wanted.user_email and wanted.user_email.lower()),
        (runs.c.set_name, wanted.set),
        (runs.c.run_id, wanted.run_id),
    ]
    query = _select(dataset_id).where(*(column == value for column, value in exact if value is not None))
    count, rows = await sql.page(tx, query, wanted)
    return count, [StoredJob(row, row.run_id, row.set_name) for row in rows]


async def active(tx: Tx, run_pk: int, kind: JobKind) -> list[JobRow]:
    own = jobs.c.run_pk == run_pk, jobs.c.kind == kind, jobs.c.lease_until.is_not(None)
    return await sql.every(tx, jobs.select().where(*own).order_by(jobs.c.id))


async def any_due(tx: Tx, now: int) -> bool:
    return await sql.first(tx, select(jobs.c.id).where(jobs.c.lease_until < now).limit(1)) is not None


async def claim(tx: Tx, now: int, until: int) -> JobRow | None:
    due = select(jobs.c.id).where(jobs.c.lease_until < now).order_by(jobs.c.id).limit(1)
    statement = jobs.update().where(jobs.c.id == due.with_for_update(skip_locked=True).scalar_subquery())
    claimed = statement.values(status="in_progress", lease_until=until, claims=jobs.c.claims + 1)
    return cast(JobRow | None, await sql.first(tx, claimed.returning(jobs)))


async def change_held(tx: Tx, job: JobRow, spent: tuple[int, int, int] = (0, 0, 0), **values: Any) -> bool:
    """False if the job has ended, or another worker has claimed it. `spent` adds trials and tokens."""
    held = jobs.c.id == job.id, jobs.c.claims == job.claims, jobs.c.lease_until.is_not(None)
    names = ("done", "input_tokens", "output_tokens")
    added = {name: jobs.c[name] + amount for name, amount in zip(names, spent, strict=True)}
    return (await tx.execute(jobs.update().where(*held).values(added | values))).rowcount == 1


async def cancel(tx: Tx, job_id: int, reason: str) -> bool:
    ended = {"status": "failed", "cancelled": True, "error": reason, "lease_until": None}
    going = jobs.update().where(jobs.c.id == job_id, jobs.c.lease_until.is_not(None))
    return (await tx.execute(going.values(ended))).rowcount == 1


async def place_of(tx: Tx, run_pk: int) -> tuple[int, str, int, str]:
    """The id and name of the run's tenant, and of its dataset."""
    query = select(tenants.c.id, tenants.c.name, datasets.c.id, datasets.c.name)
    row = await sql.first(tx, query.select_from(runs.join(datasets).join(tenants)).where(runs.c.id == run_pk))
    return tuple(row)
