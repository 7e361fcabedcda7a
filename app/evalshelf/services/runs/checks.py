"""What a gate needs of one run: its problems, and the cases that must pass."""

from evalshelf.contracts.compare import Problem
from evalshelf.contracts.gate import MustPass, RunCheck, RunCheckQuery
from evalshelf.contracts.runs import RunScope
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare import must_pass, problems
from evalshelf.rules.compare.pairing import Side
from evalshelf.rules.runs.tally import as_read
from evalshelf.services.runs import tallies
from evalshelf.services.runs.costs import cost_among
from evalshelf.services.runs.lookup import ANY, find_run, run_status
from evalshelf.services.runs.rescaled import Rescaled
from evalshelf.store import cases, trials
from evalshelf.store.database import Database


async def problems_of(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> list[Problem]:
    """Those that need no baseline."""
    caller.require("evals:read")
    async with db.read_much() as tx:
        run = (await find_run(tx, caller, db.now(), reference, scope)).row
        pinned = await cases.content_hashes(tx, at) if (at := tallies.pin(run)) else None
        completed = run_status(run, db.now()) == "completed"
        return problems.find(Side(await tallies.of_run(tx, run), pinned, completed))


async def check(db: Database, caller: Caller, reference: str, wanted: RunCheckQuery) -> RunCheck:
    caller.require("evals:read")
    asked = list(dict.fromkeys(map(MustPass.read, wanted.must_pass)))
    async with db.read_much() as tx:
        stored = await find_run(tx, caller, db.now(), reference, wanted)
        rescaled, at = await Rescaled.by(tx, caller, wanted), tallies.pin(stored.row)
        run, tally = await rescaled.run(tx, caller, db.now(), stored)
        tags = (await cases.hashes_and_tags(tx, at))[1] if at and (asked or wanted.cases) else {}
        ids = [case_id for case_id in tags if any(tag in tags[case_id] for tag, _ in asked)]
        attempts, given = (
            await trials.facts(tx, stored.row, ids),
            await rescaled.facts(tx, stored.row.id, ids),
        )
        spent = await trials.spent(tx, stored.row)
        cost = await cost_among(tx, caller, stored.row, spent, tally.cases)
    checks = must_pass.checks(asked, tags, attempts, given, tally, run)
    listed = must_pass.each_case(as_read([tally], rescaled.scales)[0], tags, spent) if wanted.cases else None
    return RunCheck(run=run, must_pass=checks, cost=cost, cases=listed)
