"""Reads how the cases of a run went, and which cases it replayed."""

from collections.abc import Collection

from evalshelf.rules.runs.tally import CaseTally, RunTally, with_crashes
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.store import cases, evaluators, tallies
from evalshelf.store.database import Tx
from evalshelf.store.sets import RevisionKey
from evalshelf.store.tables import RunRow


def pin(run: RunRow) -> RevisionKey | None:
    """The revision that the run replayed; None if its set is not a stored one."""
    return RevisionKey(run.set_id, run.set_revision) if run.set_id and run.set_revision else None


async def replayed(tx: Tx, run: RunRow, ids: Collection[str]) -> dict[str, CaseVersion]:
    return await cases.with_ids(tx, at, ids) if (at := pin(run)) else {}


async def without_crashes(tx: Tx, run: RunRow) -> RunTally:
    """A comparison counts crashes in for both of its runs at once."""
    return RunTally.of(await tallies.of_cases(tx, run.id))


async def of_run(tx: Tx, run: RunRow) -> RunTally:
    return with_crashes([await without_crashes(tx, run)], await evaluators.scales(tx, run.dataset_id))[0]


async def of_cases(tx: Tx, run: RunRow, ids: Collection[str]) -> dict[str, CaseTally]:
    found = await tallies.of_cases(tx, run.id, ids)
    if not any(case.crashes for case in found.values()):
        return found
    values = (await tallies.sums(tx, run.id)).crash_values
    return {case_id: case.with_crashes(values) for case_id, case in found.items()}
