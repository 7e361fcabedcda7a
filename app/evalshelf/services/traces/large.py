"""A large trace is added up when it is read, and not for each late span."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

from evalshelf.contracts.errors import Unavailable
from evalshelf.rules.common.access import Caller
from evalshelf.rules.traces.nodes import Node
from evalshelf.services.common.callers import for_work
from evalshelf.services.common.chores import Found
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces import summaries
from evalshelf.services.traces.lookup import load_trees
from evalshelf.store import replays, traces
from evalshelf.store.database import Database, Tx

SPANS = 100


async def put_off(
    writer: RunWriter, trace_ids: Collection[str], arriving: Mapping[str, Mapping[str, Node]]
) -> set[str]:
    """Those of these growing traces that can wait. A trial's cannot, nor one whose end may have come."""
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    large = {
        trace_id
        for trace_id, count in (await traces.span_counts(tx, dataset_id, trace_ids)).items()
        if count >= SPANS
        and all(node.parent_id and node.role != "agent" for node in arriving.get(trace_id, {}).values())
    }
    if large:
        large -= await replays.among(tx, dataset_id, large)
        await traces.fall_behind(tx, dataset_id, large, writer.now)
    return large


async def add_up(writer: RunWriter, trace_ids: Collection[str]) -> bool:
    """Whether any was behind."""
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    behind = await traces.behind(tx, dataset_id, trace_ids)
    for trace_id, changed_at in behind.items():
        await summaries.put(writer, await load_trees(tx, dataset_id, [trace_id]), changed_at)
    return bool(behind)


async def catch_up(db: Database, caller: Caller, trace_ids: Collection[str] | None = None) -> None:
    """Before these traces, or any, are read."""
    async with db.read() as tx:
        behind = await traces.behind(tx, caller.dataset_id, trace_ids)
    # A database that takes no writes can still be read.
    with suppress(Unavailable):
        for trace_id in behind:
            async with RunWriter.open(db, caller) as writer:
                await add_up(writer, [trace_id])


async def find_due(db: Database, tx: Tx) -> Found:
    """Those that a trial has named since, and whose run so waits for them."""
    return {
        (dataset_id, trace_id): partial(catch_up, db, await for_work(tx, dataset_id), [trace_id])
        for dataset_id, trace_id in await traces.behind_in_runs(tx)
    }
