"""Reads the spans of stored traces again, where a migration has marked them for it."""

import logging

from evalshelf.formats.conventions import to_node
from evalshelf.services.common.callers import for_work
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces import summaries
from evalshelf.services.traces.lookup import Stored, load_spans, load_trees
from evalshelf.store import spans, traces
from evalshelf.store.database import Database

_SPANS_AT_ONCE = 2_000
_WORTH_TELLING = 5_000
logger = logging.getLogger("evalshelf")


async def read_again(db: Database) -> None:
    """A batch at a time, so that a start which is cut short keeps what it has done."""
    async with db.read() as tx:
        waiting = await traces.count_unread(tx)
    if (total := sum(waiting.values())) >= _WORTH_TELLING:
        logger.warning("Upgrading: %s stored traces are read again. This happens once.", f"{total:,}")
    for dataset_id in waiting:
        async with db.read() as tx:
            caller = await for_work(tx, dataset_id)
        is_done = False
        while not is_done:
            async with RunWriter.open(db, caller) as writer:
                is_done = not await _read_some(writer)


async def _read_some(writer: RunWriter) -> bool:
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    ids = await traces.unread(tx, dataset_id, _SPANS_AT_ONCE)
    async for batch in load_spans(tx, dataset_id, await spans.sizes(tx, dataset_id, ids), with_logged=False):
        await spans.change_nodes(
            tx, dataset_id, [(span.trace_id, to_node(span)) for span in map(Stored.raw, batch)]
        )
    trees = await load_trees(tx, dataset_id, ids)
    await summaries.put(writer, trees, changed_at=0)
    return bool(trees)
