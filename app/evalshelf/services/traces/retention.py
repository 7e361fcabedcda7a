"""Removes old traces, but keeps those that cases, runs or people's scores point to."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from evalshelf.services.common.callers import for_work
from evalshelf.services.traces import large, traffic
from evalshelf.store import accounts, pruning
from evalshelf.store.database import Database, Tx

# Each batch is a short transaction of its own, so that ingest goes on beside it.
_BATCH = 200
_EVERY_SECONDS = 3600
logger = logging.getLogger("evalshelf")


@dataclass
class Pruned:
    traces: int = 0
    # Old, but in use.
    kept: int = 0
    # Of traces whose spans never came: how many had messages, and their scores.
    stray_content: int = 0
    stray_scores: int = 0


async def prune(db: Database, age: int, dry_run: bool = False) -> Pruned:
    """`age` is in nanoseconds."""
    before, done = max(0, db.now() - age), Pruned()
    async with db.read() as tx:
        callers = [await for_work(tx, dataset_id) for dataset_id in await pruning.dataset_ids(tx)]
    for caller in callers:
        # A late span makes a trace younger.
        await large.catch_up(db, caller)
        await _prune_traces(db, caller.dataset_id, before, dry_run, done)
        await _prune_strays(db, caller.dataset_id, before, dry_run, done)
    return done


@asynccontextmanager
async def _locked(db: Database, dataset_id: int) -> AsyncIterator[Tx]:
    async with db.write() as tx:
        await accounts.lock_dataset(tx, dataset_id)
        yield tx


async def _prune_traces(db: Database, dataset_id: int, before: int, dry_run: bool, done: Pruned) -> None:
    old = [pruning.Position(0, "")]
    while old:
        async with _locked(db, dataset_id) as tx:
            old = await pruning.old_traces(tx, dataset_id, before, old[-1], _BATCH)
            ids = [trace.trace_id for trace in old]
            free = list(set(ids) - await pruning.pointed_to(tx, dataset_id, ids))
            if not dry_run:
                await traffic.take_out(tx, dataset_id, free)
                await pruning.delete(tx, dataset_id, free)
        done.traces += len(free)
        done.kept += len(ids) - len(free)


async def _prune_strays(db: Database, dataset_id: int, before: int, dry_run: bool, done: Pruned) -> None:
    async with db.read() as tx:
        trace_ids = await pruning.stray_content(tx, dataset_id, before)
        score_ids = await pruning.stray_scores(tx, dataset_id, before)
    done.stray_content += len(trace_ids)
    done.stray_scores += len(score_ids)
    if dry_run:
        return
    for start in range(0, len(trace_ids), _BATCH):
        async with _locked(db, dataset_id) as tx:
            still = await pruning.stray_content(tx, dataset_id, before, trace_ids[start : start + _BATCH])
            await pruning.delete_content(tx, dataset_id, still)
    for start in range(0, len(score_ids), 5 * _BATCH):
        async with _locked(db, dataset_id) as tx:
            await pruning.delete_scores(tx, dataset_id, score_ids[start : start + 5 * _BATCH])
    async with _locked(db, dataset_id) as tx:
        await pruning.delete_leftovers(tx, dataset_id, before)


async def keep_pruning(db: Database, age: int) -> None:
    while True:
        try:
            await prune(db, age)
        except Exception:
            logger.exception("Old traces could not be removed")
        await asyncio.sleep(_EVERY_SECONDS)
