"""Runs in and out as files."""

import asyncio
import hashlib

from evalshelf.contracts.runs import ResultsTarget, Run, RunScope, new_run_id
from evalshelf.formats.files import exports
from evalshelf.formats.files.result_files import read_result_file
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import plural
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.runs.incoming import Results, from_rows, last_of_each
from evalshelf.services.common.files import File
from evalshelf.services.runs.claims import RunClaim
from evalshelf.services.runs.lookup import find_run, run_contract
from evalshelf.services.runs.tallies import stored_totals
from evalshelf.services.runs.trials import trial_contracts
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import trials
from evalshelf.store.database import Database


async def upload(db: Database, caller: Caller, target: ResultsTarget, file: File) -> Run:
    caller.require("evals:write")
    results, warnings = await asyncio.to_thread(_read, file)
    run_id, stated = target.run_id or new_run_id(), Attribution(claim(target.agent), claim(target.version))
    async with RunWriter.open(db, caller) as writer:
        run = await writer.open_run(RunClaim(run_id, stated, target.set, target.set_revision))
        is_new = await writer.record_file(run, hashlib.sha256(file.content).hexdigest(), results, warnings)
        if is_new or not target.partial:
            await writer.set_status(run, "in_progress" if target.partial else "completed")
        stored = await find_run(writer.tx, caller, db.now(), run_id)
        return await run_contract(writer.tx, caller, db.now(), stored)


def _read(file: File) -> tuple[Results, list[str]]:
    """With its warnings."""
    read = read_result_file(file.content, file.name)
    results, warnings = from_rows(read.rows), list(read.warnings)
    if repeated := len(results.scores) - len(last_of_each(results.scores)):
        warnings.append(
            f"{plural(repeated, 'score')} repeated the case, trial and name of another in the same"
            " file, and the last one counts. Number repeated attempts in a 'trial' column."
        )
    return results, warnings


async def export(db: Database, caller: Caller, reference: str, scope: RunScope) -> File:
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await find_run(tx, caller, db.now(), reference, scope)).row
        found = await trial_contracts(tx, caller, run, await trials.of_cases(tx, run, None))
    names = [evaluator.name for evaluator in stored_totals(run).evaluators]
    return File(f"{run.run_id}.csv", await asyncio.to_thread(exports.run_as_csv, found, names))
