"""How the cases of a set did in its runs."""

from collections.abc import Collection

from evalshelf.contracts.base import Page
from evalshelf.contracts.cases import CaseQuery, TracedCase
from evalshelf.contracts.runs import CaseInRun, RunQuery
from evalshelf.rules.common.access import Caller
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import run_contract
from evalshelf.services.sets.cases import authorise, page_in
from evalshelf.services.sets.lookup import find_set
from evalshelf.store import cases, runs
from evalshelf.store.database import Database, Tx
from evalshelf.store.runs import StoredRun
from evalshelf.store.sets import StoredSet

RUNS_SHOWN = 20


async def page(db: Database, caller: Caller, name: str, wanted: CaseQuery) -> Page[TracedCase]:
    """A set's cases. It is here because their result in the newest run is one of the filters."""
    authorise(caller, wanted.include_trace)
    async with db.read() as tx:
        stored = await find_set(tx, caller, name)
        standings = await _standings(tx, caller, stored) if wanted.result else {}
        return await page_in(tx, caller, stored, wanted, standings)


async def in_newest_run(
    db: Database, caller: Caller, name: str, ids: Collection[str]
) -> dict[str, CaseInRun]:
    found = await _in_runs(db, caller, name, ids, 1)
    return found[0] if found else {}


async def across_runs(db: Database, caller: Caller, name: str, case_id: str) -> list[CaseInRun]:
    """Newest first."""
    return [run[case_id] for run in await _in_runs(db, caller, name, [case_id], RUNS_SHOWN) if run]


async def _standings(tx: Tx, caller: Caller, stored: StoredSet) -> dict[str, set[str]]:
    """For each case that the newest run scored, the values of `CaseQuery.result` that fit it."""
    found = {}
    for run in await _newest(tx, caller, stored, 1):
        for case_id, case in (await tallies.of_run(tx, run.row)).cases.items():
            if case.fails or case.passes:
                found[case_id] = {"fail" if case.fails else "pass", *(["flaky"] if case.flaky else [])}
    return found


async def _in_runs(
    db: Database, caller: Caller, name: str, ids: Collection[str], limit: int
) -> list[dict[str, CaseInRun]]:
    caller.require("evals:read")
    found = []
    async with db.read() as tx:
        stored = await find_set(tx, caller, name)
        today = await cases.with_ids(tx, stored.at, ids)
        for run in await _newest(tx, caller, stored, limit):
            replayed = await tallies.replayed(tx, run.row, ids)
            edited = {i for i in replayed.keys() & today if replayed[i].content_hash != today[i].content_hash}
            shown = await run_contract(tx, caller, db.now(), run)
            found.append(
                {
                    case_id: CaseInRun(run=shown, result=case.result(), edited_since=case_id in edited)
                    for case_id, case in (await tallies.of_cases(tx, run.row, ids)).items()
                }
            )
    return found


async def _newest(tx: Tx, caller: Caller, stored: StoredSet, limit: int) -> list[StoredRun]:
    wanted = RunQuery(set=stored.row.name, limit=limit)
    return (await runs.page(tx, caller.dataset_id, wanted, stored.row.id))[1]
