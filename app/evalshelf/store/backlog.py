"""The work that waits in all tenants, and the database's size."""

from typing import Any, NamedTuple

from sqlalchemy import func, literal_column, select

from evalshelf.store.database import Tx
from evalshelf.store.deliveries import deliveries
from evalshelf.store.jobs import jobs
from evalshelf.store.monitors import tasks

_BYTES = {
    "sqlite": "(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)",
    "postgresql": "pg_database_size(current_database())",
}


class Backlog(NamedTuple):
    jobs_waiting: int
    jobs_running: int
    deliveries_waiting: int
    monitor_traces_waiting: int
    database_size_bytes: int


async def count(tx: Tx, now: int) -> Backlog:
    kinds = (
        jobs.c.lease_until < now,
        jobs.c.lease_until >= now,
        deliveries.c.due_at.is_not(None),
        tasks.c.state == "waiting",
    )
    counts: list[Any] = [select(func.count()).where(kind).scalar_subquery() for kind in kinds]
    return Backlog._make((await tx.execute(select(*counts, literal_column(_BYTES[tx.dialect.name])))).one())
