"""How the cases of a set did in its runs."""

from collections.abc import Collection
from typing import NamedTuple

from evalshelf.contracts.base import Page
from evalshelf.contracts.cases import CaseQuery, TracedCase
from evalshelf.contracts.runs import CaseInRun, Run
from evalshelf.contracts.sets import SetSummary
from evalshelf.rules.common.access import Caller
from evalshelf.services.runs import tallies
from evalshelf.services.runs.evaluators import TREND_POINTS
from evalshelf.services.runs.lookup import run_contracts
from evalshelf.services.sets.cases import authorise, page_in
from evalshelf.services.sets.lookup import find_set
from evalshelf.services.sets.sets import summary_of
from evalshelf.store import cases, runs, sets
from evalshelf.store.database import Database, Tx
from evalshelf.store.sets import StoredSet
from evalshelf.store.tables import RunRow

RUNS_SHOWN = 20


class CasesShown(NamedTuple):
    cases: Page[TracedCase]
    # All that the set's cases have.
    tags: list[str]
    # In the newest run.
    results: dict[str, CaseInRun]


class Overview(NamedTuple):
    set: SetSummary
    # The newest.
    runs: Page[Run]
    shown: CasesShown | None


async def page(db: Database, caller: Caller, name: str, wanted: CaseQuery) -> Page[TracedCase]:
    """A set's cases. It is here because their result in the newest run is one of the filters."""
    authorise(caller, wanted.include_trace)
    async with db.read() as tx:
        return await _page(tx, caller, await find_set(tx, caller, name), wanted)


async def overview(db: Database, caller: Caller, name: str, wanted: CaseQuery | None) -> Overview:
    """With a page of its cases, if any are wanted."""
    authorise(caller, wanted is not None and wanted.include_trace)
    async with db.read() as tx:
        stored, shown = await find_set(tx, caller, name), None
        newest = await runs.of_set(tx, caller.dataset_id, stored.row.id, TREND_POINTS)
        count = len(newest) if len(newest) < TREND_POINTS else await runs.count_of_set(tx, stored.row.id)
        recent = await run_contracts(tx, caller, db.now(), newest)
        if wanted:
            found = await _page(tx, caller, stored, wanted)
            ids = [case.id for case in found.results]
            results = await _in_run(tx, stored, newest[0].row, recent[0], ids) if newest else {}
            shown = CasesShown(found, sorted(await sets.tag_counts(tx, stored.row.id)), results)
    return Overview(summary_of(caller, stored), Page(count=count, results=recent), shown)


async def across_runs(db: Database, caller: Caller, name: str, case_id: str) -> list[CaseInRun]:
    """Newest first."""
    caller.require("evals:read")
    found: list[CaseInRun] = []
    async with db.read() as tx:
        stored = await find_set(tx, caller, name)
        newest = await runs.of_set(tx, caller.dataset_id, stored.row.id, RUNS_SHOWN)
        for run, shown in zip(newest, await run_contracts(tx, caller, db.now(), newest), strict=True):
            found += (await _in_run(tx, stored, run.row, shown, [case_id])).values()
    return found


async def _page(tx: Tx, caller: Caller, stored: StoredSet, wanted: CaseQuery) -> Page[TracedCase]:
    standings = await _standings(tx, caller, stored) if wanted.result else {}
    return await page_in(tx, caller, stored, wanted, standings)


async def _standings(tx: Tx, caller: Caller, stored: StoredSet) -> dict[str, set[str]]:
    """For each case that the newest run scored, the values of `CaseQuery.result` that fit it."""
    found = {}
    for run in await runs.of_set(tx, caller.dataset_id, stored.row.id, 1):
        for case_id, case in (await tallies.of_run(tx, run.row)).cases.items():
            if case.fails or case.passes:
                found[case_id] = {"fail" if case.fails else "pass", *(["flaky"] if case.flaky else [])}
    return found


async def _in_run(
    tx: Tx, stored: StoredSet, run: RunRow, shown: Run, ids: Collection[str]
) -> dict[str, CaseInRun]:
    edited = set()
    if tallies.pin(run) != stored.at:
        today, then = await cases.with_ids(tx, stored.at, ids), await tallies.replayed(tx, run, ids)
        edited = {i for i in then.keys() & today if then[i].content_hash != today[i].content_hash}
    found = await tallies.of_cases(tx, run, ids)
    # Cases with the same results share a tally.
    results = {key: case.result() for key, case in {id(case): case for case in found.values()}.items()}
    return {
        case_id: CaseInRun(run=shown, result=results[id(case)], edited_since=case_id in edited)
        for case_id, case in found.items()
    }
