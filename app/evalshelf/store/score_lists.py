"""Lists scores, and keeps the count of each kind. Whatever adds or deletes a score changes that with it."""

import heapq
from functools import cache
from itertools import islice
from typing import Any

from sqlalchemy import Insert, bindparam, func, select, text

from evalshelf.contracts.review import ScoreQuery
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.runs import runs
from evalshelf.store.scores import scores
from evalshelf.store.tables import ScoreCountRow, ScoreRow, table
from evalshelf.store.tables.runs import LISTED, OF_A_PERSON, SCORE_KIND

counts = table(ScoreCountRow)
_LAST = Query(select(func.max(scores.c.id)))
_NEWEST = Query(
    select(scores.c.id)
    .filter_by(**{name: given(name) for name in SCORE_KIND})
    .where(text(LISTED))
    .order_by(scores.c.id.desc())
    .limit(given("limit"))
)
# Beyond so many ids of all kinds together, the database skips to the page by itself.
_MERGED = 200_000


async def page(tx: Tx, dataset_id: int, run_pk: int | None, wanted: ScoreQuery) -> tuple[int, list[ScoreRow]]:
    """Newest first."""
    c, kind = scores.c, wanted.model_dump(include={*SCORE_KIND}, exclude_none=True)
    query = scores.select().filter_by(
        **kind, **wanted.model_dump(include={"case_id", "trace_id"}, exclude_none=True)
    )
    if wanted.user_email is not None:
        query = query.where(
            c.user_email == wanted.user_email.lower(), *[text(OF_A_PERSON)] * bool(wanted.user_email)
        )
    if run_pk is not None:
        query = query.where(c.run_pk == run_pk)
    elif wanted.case_id is not None:
        query = query.where(c.run_pk.in_(select(runs.c.id).where(runs.c.dataset_id == dataset_id)))
    else:
        query = query.where(c.dataset_id == dataset_id)
    if (run_pk, wanted.case_id, wanted.trace_id) != (None, None, None):
        # Sorted, or the database might go through all scores from the newest.
        ids = sorted(await sql.column(tx, query.with_only_columns(c.id)), reverse=True)
        return len(ids), await _with_ids(tx, wanted.cut(ids))
    newest_first = query.order_by(c.id.desc())
    if wanted.user_email is not None:
        return await sql.page(tx, newest_first, wanted)
    kinds = await sql.every(
        tx, counts.select().filter_by(dataset_id=dataset_id, **kind).where(counts.c.scores > 0)
    )
    count, end = sum(one.scores for one in kinds), wanted.offset + wanted.limit
    if count <= wanted.offset:
        return count, []
    if sum(min(end, one.scores) for one in kinds) > _MERGED:
        return count, await sql.every(tx, newest_first.limit(wanted.limit).offset(wanted.offset))
    each = [await _NEWEST.tuples(tx, **one._asdict(), limit=end) for one in kinds]
    merged = islice(heapq.merge(*each, reverse=True), wanted.offset, end)
    return count, await _with_ids(tx, [score_id for (score_id,) in merged])


async def _with_ids(tx: Tx, ids: list[int]) -> list[ScoreRow]:
    return await sql.every_in(tx, scores.select().order_by(scores.c.id.desc()), scores.c.id, ids)


def _shift(dialect: str, sign: int, *chosen: Any) -> Insert:
    kind = [scores.c[name] for name in SCORE_KIND]
    found = select(*kind, sign * func.count()).where(*chosen).group_by(*kind)
    statement = sql.insert_for(dialect, counts).from_select(counts.c.keys(), found)
    more = {"scores": counts.c.scores + statement.excluded.scores}
    return statement.on_conflict_do_update(index_elements=SCORE_KIND, set_=more)


@cache
def _adding(dialect: str) -> Insert:
    return _shift(
        dialect, 1, scores.c.id > bindparam("after"), scores.c.dataset_id + 0 == bindparam("of_dataset")
    )


async def last_id(tx: Tx) -> int:
    return (await _LAST.first(tx))[0] or 0


async def count_after(tx: Tx, dataset_id: int, score_id: int) -> None:
    """Under the dataset's lock, so that its scores with later ids are just the new ones."""
    await tx.execute(_adding(tx.dialect.name), {"after": score_id, "of_dataset": dataset_id})


async def take_out(tx: Tx, *chosen: Any) -> None:
    """Before the scores that fit these conditions are deleted."""
    await tx.execute(_shift(tx.dialect.name, -1, *chosen))
