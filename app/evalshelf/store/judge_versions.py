"""The versions of judges."""

from typing import cast

from evalshelf.rules.scoring.judge_versions import Judge
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.tables import JudgeVersionRow, Stamp, table

versions = table(JudgeVersionRow)


def judge_of(row: JudgeVersionRow) -> Judge:
    return Judge(row.criteria, row.endpoint, row.model)


async def listed(tx: Tx, dataset_id: int, name: str | None = None) -> list[JudgeVersionRow]:
    """Oldest first. Without a name, of every judge."""
    query = versions.select().where(versions.c.dataset_id == dataset_id).order_by(versions.c.number)
    return await sql.every(tx, query if name is None else query.where(versions.c.name == name))


async def numbered(tx: Tx, dataset_id: int, name: str, number: int) -> Judge | None:
    query = versions.select().where(
        versions.c.dataset_id == dataset_id, versions.c.name == name, versions.c.number == number
    )
    return judge_of(row) if (row := await sql.first(tx, query)) else None


async def add(tx: Tx, dataset_id: int, name: str, number: int, judge: Judge, stamp: Stamp) -> JudgeVersionRow:
    row = await sql.add(tx, versions, judge, stamp, dataset_id=dataset_id, name=name, number=number)
    return cast(JudgeVersionRow, row)
