"""What log records said of spans."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import BigInteger, func, select

from evalshelf.store import bulk, passages, sql
from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json
from evalshelf.store.passages import Packer
from evalshelf.store.prepared import Query, given
from evalshelf.store.spans import Key, with_keys
from evalshelf.store.tables import ContentRow, table

contents = table(ContentRow)
# A name, a time and attributes.
Logged = tuple[str, int, dict[str, Any]]
# A record may be a single message, which every later call sends again.
_WORTH_PACKING = 200
_SIZE = func.sum(func.coalesce(contents.c.packed_size, sql.size_of(contents.c.attributes)) + _WORTH_PACKING)
_SIZES = Query(
    select(contents.c.trace_id, contents.c.span_id, _SIZE.cast(BigInteger))
    .where(contents.c.dataset_id == given("dataset_id"))
    .group_by(contents.c.trace_id, contents.c.span_id),
    contents.c.trace_id,
)


class NewContent:
    """Rows that are ready to store, in the order in which they came."""

    def __init__(self, dataset_id: int, packer: Packer) -> None:
        self._dataset_id, self._packer = dataset_id, packer
        self.rows: list[tuple[Any, ...]] = []
        self.trace_ids: set[str] = set()

    def add(self, key: Key, digest: str, name: str, time: int, attributes: Mapping[str, Any]) -> None:
        text = to_json(attributes)
        stored = (
            (text, None, None)
            if len(text) < _WORTH_PACKING
            else ("{}", len(text), self._packer.pack(key[0], text))
        )
        self.rows.append((self._dataset_id, *key, digest, name, time, len(self.rows), *stored))
        self.trace_ids.add(key[0])


async def add(tx: Tx, new: NewContent) -> None:
    await bulk.write(
        tx, sql.unless_present(tx, contents), contents.c.keys(), new.rows, encoded=("attributes",)
    )


async def sizes(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[Key, int]:
    """For each span that has any."""
    return {row[:2]: row[2] for row in await _SIZES.tuples(tx, trace_ids, dataset_id=dataset_id)}


async def of_spans(tx: Tx, dataset_id: int, keys: Sequence[Key]) -> dict[Key, list[Logged]]:
    """Oldest first."""
    query = contents.select().where(*with_keys(tx, contents, dataset_id, keys))
    rows = await sql.every(tx, query.order_by(contents.c.created_at, contents.c.position)) if keys else []
    found: dict[Key, list[Logged]] = defaultdict(list)
    for row, whole in zip(
        rows, await passages.unpacked(tx, dataset_id, [row.packed for row in rows]), strict=True
    ):
        found[row.trace_id, row.span_id].append((row.name, row.created_at, whole or row.attributes))
    return found
