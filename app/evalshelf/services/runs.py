"""Reading, finishing, approving and deleting runs."""

from contextlib import suppress

from evalshelf.contracts import limits
from evalshelf.contracts.base import Page
from evalshelf.contracts.compare import Problem
from evalshelf.contracts.errors import Conflict, NotFound
from evalshelf.contracts.runs import USUAL_BASELINES, Run, RunQuery, RunScope
from evalshelf.rules import problems
from evalshelf.rules.access import Caller
from evalshelf.rules.pairing import Side
from evalshelf.rules.windows import DAY
from evalshelf.services import recording, run_lookup, tallies
from evalshelf.services.run_lookup import ANY
from evalshelf.store import accounts, cases, runs, sets
from evalshelf.store.database import Database

RECENT_DAYS = 30


async def page(db: Database, caller: Caller, wanted: RunQuery) -> Page[Run]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        set_id = await run_lookup.set_id(tx, caller, wanted.set)
        count, found = await runs.page(tx, caller.dataset_id, wanted, set_id)
    return Page(count=count, results=[run_lookup.contract(caller, db.now(), run) for run in found])


async def recent_of_sets(db: Database, caller: Caller, names: list[str]) -> dict[str, Run]:
    caller.require("evals:read")
    async with db.read() as tx:
        found = await runs.newest_of_sets(tx, caller.dataset_id, names, db.now() - RECENT_DAYS * DAY)
    return {run.row.set_name: run_lookup.contract(caller, db.now(), run) for run in found}


async def choices(db: Database, caller: Caller, scope: RunScope) -> dict[str, list[str]]:
    """The values that runs can be filtered by. Each commit may be a version, so only the newest come."""
    caller.require("evals:read")
    async with db.read() as tx:
        pairs = await runs.sets_and_agents(tx, caller.dataset_id)
        versions = await runs.newest_versions(tx, caller.dataset_id, scope, limits.MAX_PAGE_SIZE)
    return {
        "set": sorted({name for name, _ in pairs}),
        "agent": sorted({agent for _, agent in pairs}),
        "version": list(dict.fromkeys(versions)),
    }


async def get(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> Run:
    caller.require("evals:read")
    async with db.read() as tx:
        return run_lookup.contract(
            caller, db.now(), await run_lookup.find(tx, caller, db.now(), reference, scope)
        )


async def problems_of(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> list[Problem]:
    """Those that need no baseline."""
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await run_lookup.find(tx, caller, db.now(), reference, scope)).row
        pinned = await cases.content_hashes(tx, at) if (at := tallies.pin(run)) else None
        completed = run_lookup.status(run, db.now()) == "completed"
        return problems.find(Side(await tallies.settled(tx, run), pinned, completed))


async def usual_baseline(db: Database, caller: Caller, candidate: str) -> str | None:
    """The approved baseline, else the run before."""
    caller.require("evals:read")
    async with db.read() as tx:
        other = (await run_lookup.find(tx, caller, db.now(), candidate)).row
        for alias in USUAL_BASELINES:
            with suppress(NotFound):
                return (await run_lookup.find(tx, caller, db.now(), alias, other=other)).row.run_id
    return None


async def finish(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> Run:
    caller.require("evals:write")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        run = await run_lookup.find(tx, caller, db.now(), reference, scope)
        await recording.check_no_job(tx, run.row)
        row = await runs.change(tx, run.row.id, status="completed", quiet_at=None)
    return run_lookup.contract(caller, db.now(), run._replace(row=row))


async def approve(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> Run:
    """Makes the run its set's baseline, in place of any other."""
    caller.require("evals:write")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        run = await run_lookup.find(tx, caller, db.now(), reference, scope)
        if run_lookup.status(run.row, db.now()) != "completed":
            raise Conflict("Only a completed run can be the baseline. Finish it first.")
        row = await runs.approve(tx, run.row)
    return run_lookup.contract(caller, db.now(), run._replace(row=row))


async def delete(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> None:
    caller.require("evals:write")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        row = (await run_lookup.find(tx, caller, db.now(), reference, scope)).row
        await runs.delete(tx, row.id)
        if row.set_id:
            await sets.purge(tx, row.set_id)
