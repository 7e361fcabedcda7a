"""Reads how the cases of a run went, and which cases it replayed."""

from collections.abc import Collection, Mapping

from evalshelf.contracts.runs import RunTotals
from evalshelf.rules.runs.scorers import Scorers
from evalshelf.rules.runs.sums import RunSums
from evalshelf.rules.runs.tally import CaseTally, RunTally, as_read
from evalshelf.rules.runs.totals import totals
from evalshelf.rules.scoring.passing import Scale
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.store import cases, evaluators, tallies
from evalshelf.store.database import Tx
from evalshelf.store.sets import RevisionKey
from evalshelf.store.tables import RunRow


def pin(run: RunRow) -> RevisionKey | None:
    """The revision that the run replayed; None if its set is not a stored one."""
    return RevisionKey(run.set_id, run.set_revision) if run.set_id and run.set_revision else None


def stored_totals(run: RunRow) -> RunTotals:
    return RunTotals.model_validate_json(run.totals)


def totals_of(run: RunRow, added_up: RunSums, scales: Mapping[str, Scale]) -> RunTotals:
    return totals(added_up, scales, run.file_warnings, f"Revision {run.set_revision} of {run.set_name}")


async def scorers_of(tx: Tx, run: RunRow) -> Scorers:
    return (await tallies.sums(tx, run.id)).scorers


async def replayed(tx: Tx, run: RunRow, ids: Collection[str]) -> dict[str, CaseVersion]:
    return await cases.with_ids(tx, at, ids) if (at := pin(run)) else {}


async def sizes_replayed(tx: Tx, run: RunRow) -> dict[str, int]:
    return await cases.sizes(tx, at) if (at := pin(run)) else {}


async def as_stored(tx: Tx, run: RunRow) -> RunTally:
    """A comparison counts crashes in for both of its runs at once."""
    return RunTally.of(await tallies.of_cases(tx, run.id))


async def of_run(tx: Tx, run: RunRow) -> RunTally:
    return as_read([await as_stored(tx, run)], await evaluators.scales(tx, run.dataset_id))[0]


async def of_cases(tx: Tx, run: RunRow, ids: Collection[str]) -> dict[str, CaseTally]:
    found = await tallies.of_cases(tx, run.id, ids)
    crashed, unrated = any(case.crashes for case in found.values()), stored_totals(run).unrated
    values = (await tallies.sums(tx, run.id)).crash_values if crashed else {}
    return {case_id: case.as_read(values, unrated) for case_id, case in found.items()}
