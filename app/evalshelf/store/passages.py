"""The passages that spans and log records share. Writers hold the dataset's lock."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import Insert, bindparam, select

from evalshelf.rules.traces.passages import Packed, pack
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.tables import PassageRow, PassageUseRow, table

passages, uses = table(PassageRow), table(PassageUseRow)
_TEXTS = Query(
    select(passages.c.digest, passages.c.text).filter_by(dataset_id=given("dataset_id")), passages.c.digest
)
_USE = uses.insert()


class Packer:
    """Collects the passages of one request."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.by_trace: dict[str, set[str]] = defaultdict(set)

    def pack(self, trace_id: str, text: str) -> bytes:
        found: dict[str, str] = {}
        packed = pack(text, found)
        self.by_trace[trace_id].update(found)
        self.texts |= found
        return packed


@cache
def _counting(dialect: str) -> Insert:
    statement = sql.insert_for(dialect, passages)
    more = {"uses": passages.c.uses + statement.excluded.uses}
    return statement.on_conflict_do_update(index_elements=list(passages.primary_key), set_=more)


async def add(tx: Tx, dataset_id: int, packer: Packer) -> None:
    counts = Counter(digest for digests in packer.by_trace.values() for digest in digests)
    rows = [(dataset_id, digest, counts[digest], text) for digest, text in packer.texts.items()]
    await bulk.write(tx, _counting(tx.dialect.name), passages.c.keys(), rows)
    used = [
        (dataset_id, trace_id, " ".join(digests)) for trace_id, digests in packer.by_trace.items() if digests
    ]
    await bulk.write(tx, _USE, ("dataset_id", "trace_id", "digests"), used)


async def unpacked(tx: Tx, dataset_id: int, stored: Sequence[bytes | None]) -> list[Any]:
    """The JSON value of each, and None for None."""
    opened = [Packed(one) if one else None for one in stored]
    digests = {digest for one in opened if one for digest in one.digests}
    texts = dict(await _TEXTS.tuples(tx, digests, dataset_id=dataset_id))
    return [one and msgspec.json.decode(one.text(texts)) for one in opened]


async def release(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> None:
    """Deletes those that no other trace uses."""
    ended = uses.delete().where(uses.c.dataset_id == dataset_id, sql.among(tx, uses.c.trace_id, trace_ids))
    counts = Counter(
        one for listed in await sql.column(tx, ended.returning(uses.c.digests)) for one in listed.split()
    )
    if counts:
        c = passages.c
        lower = passages.update().where(c.dataset_id == dataset_id, c.digest == bindparam("used"))
        rows = [{"used": digest, "times": times} for digest, times in counts.items()]
        await tx.execute(lower.values(uses=c.uses - bindparam("times")), rows)
        await tx.execute(
            passages.delete().where(c.dataset_id == dataset_id, sql.among(tx, c.digest, counts), c.uses == 0)
        )
