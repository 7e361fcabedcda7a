"""The completed runs that are to be compared with their baselines."""

from sqlalchemy import exists, false, select

from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.endpoints import endpoints
from evalshelf.store.runs import runs, same_set
from evalshelf.store.tables import RunReviewRow, RunRow, table

reviews = table(RunReviewRow)


async def ask(tx: Tx, tenant_id: int, run: RunRow, due_at: int) -> None:
    """Unless there is no baseline, or nobody to tell."""
    is_heard = exists().where(endpoints.c.tenant_id == tenant_id, endpoints.c.kind == "webhook")
    values = sql.typed(runs.c.id, run.id), runs.c.id, sql.typed(reviews.c.due_at, due_at), false()
    baseline = select(*values).where(is_heard, same_set(run), runs.c.agent == run.agent, runs.c.is_baseline)
    statement = sql.insert(tx, reviews).from_select(reviews.c.keys(), baseline)
    again = {name: statement.excluded[name] for name in ("baseline_pk", "due_at")}
    await tx.execute(
        statement.on_conflict_do_update(index_elements=["run_pk"], set_=again, where=~reviews.c.is_told)
    )


async def due(tx: Tx, now: int, limit: int) -> list[RunReviewRow]:
    query = reviews.select().where(reviews.c.due_at <= now)
    return await sql.every(tx, query.order_by(reviews.c.due_at).limit(limit))


async def end(tx: Tx, review: RunReviewRow, is_told: bool) -> bool:
    """False if another worker was faster, or the run has changed again."""
    same = reviews.update().filter_by(run_pk=review.run_pk, due_at=review.due_at)
    return (await tx.execute(same.values(due_at=None, is_told=is_told))).rowcount == 1
