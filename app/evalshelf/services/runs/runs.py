"""Reading, finishing, approving and deleting runs."""

from contextlib import suppress

from evalshelf.contracts import limits
from evalshelf.contracts.base import Page
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.runs import USUAL_BASELINES, Run, RunQuery, RunScope
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY
from evalshelf.services.runs.lookup import ANY, find_run, run_contract, run_contracts
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.sets.lookup import find_set_id
from evalshelf.store import runs
from evalshelf.store.database import Database

RECENT_DAYS = 30


async def page(db: Database, caller: Caller, wanted: RunQuery) -> Page[Run]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        set_id = await find_set_id(tx, caller, wanted.set)
        count, found = await runs.page(tx, caller.dataset_id, wanted, set_id)
        return Page(count=count, results=await run_contracts(tx, caller, db.now(), found))


async def recent_of_sets(db: Database, caller: Caller, names: list[str]) -> dict[str, Run]:
    caller.require("evals:read")
    async with db.read() as tx:
        found = await runs.newest_of_sets(tx, caller.dataset_id, names, db.now() - RECENT_DAYS * DAY)
        return {run.set: run for run in await run_contracts(tx, caller, db.now(), found)}


async def choices(db: Database, caller: Caller, scope: RunScope) -> dict[str, list[str]]:
    """The values that runs can be filtered by. Each commit may be a version, so only the newest come."""
    caller.require("evals:read")
    async with db.read() as tx:
        pairs = await runs.sets_and_agents(tx, caller.dataset_id)
        versions = await runs.newest_versions(tx, caller.dataset_id, scope, limits.MAX_PAGE_SIZE)
    return {
        "set": sorted({pair.set_name for pair in pairs}),
        "agent": sorted({pair.agent for pair in pairs}),
        "version": list(dict.fromkeys(versions)),
    }


async def get(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> Run:
    caller.require("evals:read")
    async with db.read() as tx:
        return await run_contract(
            tx, caller, db.now(), await find_run(tx, caller, db.now(), reference, scope)
        )


async def usual_baseline(db: Database, caller: Caller, candidate: str) -> str | None:
    """The approved baseline, else the run before."""
    caller.require("evals:read")
    async with db.read() as tx:
        other = (await find_run(tx, caller, db.now(), candidate)).row
        for alias in USUAL_BASELINES:
            with suppress(NotFound):
                return (await find_run(tx, caller, db.now(), alias, other=other)).row.run_id
    return None


async def finish(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> Run:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        run = await find_run(writer.tx, caller, db.now(), reference, scope)
        return await run_contract(writer.tx, caller, db.now(), run._replace(row=await writer.finish(run.row)))


async def approve(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> Run:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        run = await find_run(writer.tx, caller, db.now(), reference, scope)
        return await run_contract(
            writer.tx, caller, db.now(), run._replace(row=await writer.approve(run.row))
        )


async def delete(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> None:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        await writer.delete_run((await find_run(writer.tx, caller, db.now(), reference, scope)).row)
