"""A run as a file."""

import asyncio

from evalshelf.contracts.runs import RunScope
from evalshelf.formats.files import exports
from evalshelf.rules.common.access import Caller
from evalshelf.services.common.files import File
from evalshelf.services.runs.lookup import find_run
from evalshelf.services.runs.tallies import stored_totals
from evalshelf.services.runs.trials import trial_contracts
from evalshelf.store import trials
from evalshelf.store.database import Database


async def export(db: Database, caller: Caller, reference: str, scope: RunScope) -> File:
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await find_run(tx, caller, db.now(), reference, scope)).row
        found = await trial_contracts(tx, caller, run, await trials.of_cases(tx, run, None))
    names = [evaluator.name for evaluator in stored_totals(run).evaluators]
    return File(f"{run.run_id}.csv", await asyncio.to_thread(exports.run_as_csv, found, names))
