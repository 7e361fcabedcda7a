"""A run as a file."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.base import moment
from evalshelf.contracts.runs import RunScope
from evalshelf.formats.files.exports import Answer, RunSheet
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.batches import BATCH_BYTES, SCORE_BYTES, in_batches
from evalshelf.rules.common.ordering import natural
from evalshelf.rules.costs.usage import unpacked
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.services.common.files import Download, Spool
from evalshelf.services.common.prices import prices_for
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import find_run
from evalshelf.services.runs.trials import output_of
from evalshelf.store import scores, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import RunRow
from evalshelf.store.trials import FullTrial


async def export(db: Database, caller: Caller, reference: str, scope: RunScope) -> Download:
    """From one snapshot, a few trials at a time."""
    caller.require("evals:read")
    async with db.read_much() as tx:
        run, spool = (await find_run(tx, caller, db.now(), reference, scope)).row, Spool()
        names = [evaluator.name for evaluator in tallies.stored_totals(run).evaluators]
        usage, at = unpacked(run.usage), moment(run.created_at)
        prices = await prices_for(tx, caller, [usage])
        sheet = RunSheet(spool.write, names, await trials.any_rerun(tx, run.id), prices.metered(usage, at))

        def write(found: Sequence[FullTrial], versions: dict[str, CaseVersion], given: list[Any]) -> None:
            answers = (
                Answer(
                    *t.key,
                    output_of(caller, t),
                    t.trace_id,
                    t.agent_error,
                    t.rerun,
                    prices.metered(t.usage, at),
                )
                for t in found
            )
            sheet.add_trials(answers, {case_id: one.case() for case_id, one in versions.items()}, given)

        async for ids, numbers in _batches(tx, run, SCORE_BYTES * len(names)):
            found, versions = (
                await trials.answers(tx, run, ids, numbers),
                await tallies.replayed(tx, run, ids),
            )
            await asyncio.to_thread(write, found, versions, await scores.cells(tx, run.id, ids, numbers))
    spool.head = sheet.mark
    return Download(f"{run.run_id}.csv", spool)


async def _batches(tx: Tx, run: RunRow, each: int) -> AsyncIterator[tuple[list[str], range]]:
    """Cases and their trials' numbers, in order. `each` is what a trial takes beside its texts."""
    of_cases = await tallies.sizes_replayed(tx, run)
    sizes = {
        case_id: size + count * each + of_cases.get(case_id, 0)
        for case_id, (count, size) in (await trials.sizes(tx, run)).items()
    }
    for ids in in_batches((case_id, sizes[case_id]) for case_id in sorted(sizes, key=natural)):
        if sizes[ids[0]] <= BATCH_BYTES:
            yield ids, range(limits.MAX_INT + 1)
            continue
        for numbers in in_batches(
            (n, size + each) for n, size in await trials.sizes_in_case(tx, run, ids[0])
        ):
            yield ids, range(numbers[0], numbers[-1] + 1)
