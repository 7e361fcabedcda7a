"""Daily totals of production scores. Whatever changes such a score changes them with it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Insert, bindparam, case, false, func, literal_column, select

from evalshelf.rules.common.windows import DAY
from evalshelf.rules.scoring.unset import UNIT
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.scores import scores
from evalshelf.store.tables import ScoreDayRow, table

days = table(ScoreDayRow)
_KEY = [column.name for column in days.primary_key]


class Day(NamedTuple):
    """`ScoreDayRow` explains the fields."""

    day: int
    name: str
    judge_version: int
    passes: int
    failures: int
    by_number: int
    off_scale: int
    results: int
    errors: int
    numbers: int
    total: float


def _sums() -> dict[str, Any]:
    c = scores.c
    number = case((c.error.is_(None), c.value))
    counted: dict[str, Any] = {
        "passes": c.passed,
        "failures": c.passed == false(),
        "by_number": c.number_decides,
        "off_scale": c.number_decides & ~c.value.between(*UNIT),
    }
    return {name: func.count(case((is_so, 1))) for name, is_so in counted.items()} | {
        "results": func.count(),
        "errors": func.count(c.error),
        "numbers": func.count(number),
        "total": func.coalesce(func.sum(number), 0),
    }


_SUMS = _sums()


def _shift(dialect: str, sign: int, *chosen: Any) -> Insert:
    day = scores.c.created_at // literal_column(str(DAY), scores.c.created_at.type)
    key = [day if name == "day" else scores.c[name] for name in _KEY]
    # Written so that no index fits, or SQLite might walk through every production score.
    in_production = func.coalesce(scores.c.run_pk, 0) == 0
    sums = select(*key, *(one if sign > 0 else -one for one in _SUMS.values()))
    statement = sql.insert_for(dialect, days).from_select(
        [*_KEY, *_SUMS], sums.where(in_production, *chosen).group_by(*key)
    )
    added: dict[str, Any] = {name: days.c[name] + statement.excluded[name] for name in _SUMS}
    # No rounding error stays behind in an emptied row.
    added["total"] = case((added["numbers"] == 0, 0.0), else_=added["total"])
    return statement.on_conflict_do_update(index_elements=_KEY, set_=added)


@cache
def _adding(dialect: str) -> Insert:
    """Built once, since ingest waits for it."""
    c = scores.c
    return _shift(dialect, 1, c.id > bindparam("after"), c.dataset_id + 0 == bindparam("of_dataset"))


async def add_after(tx: Tx, dataset_id: int, score_id: int) -> None:
    await tx.execute(_adding(tx.dialect.name), {"after": score_id, "of_dataset": dataset_id})


async def take_out(tx: Tx, *chosen: Any) -> None:
    await tx.execute(_shift(tx.dialect.name, -1, *chosen))


@asynccontextmanager
async def changing(tx: Tx, *chosen: Any) -> AsyncIterator[None]:
    """Around a change of the scores that fit these conditions."""
    await take_out(tx, *chosen)
    yield
    await tx.execute(_shift(tx.dialect.name, 1, *chosen))


async def forget_empty(tx: Tx, dataset_id: int) -> None:
    await tx.execute(days.delete().filter_by(dataset_id=dataset_id, results=0))


async def since(
    tx: Tx, dataset_id: int, day: int, agent: str | None, only_counted: bool = False
) -> list[Day]:
    """Oldest first, with one row for each name, day and version of a judge."""
    c = days.c
    key = c.day, c.name, c.judge_version
    sums = (func.sum(c[name]).cast(c[name].type) for name in Day._fields[len(key) :])
    query = select(*key, *sums).where(c.dataset_id == dataset_id, c.day >= day, c.results > 0)
    query = query.where(*[c.agent == agent] * (agent is not None), *[c.counted] * only_counted)
    return list(map(Day._make, await sql.tuples(tx, query.group_by(*key).order_by(*key))))
