"""Keeps a run's tallies and sums current. A write recounts only the cases that it touched."""

from collections import Counter
from collections.abc import Collection, Mapping

from evalshelf.contracts.runs import RunTotals
from evalshelf.rules.runs import sums
from evalshelf.rules.runs.sums import RunSums, WorstIsGone
from evalshelf.rules.runs.tally import CaseTally, count_cases
from evalshelf.rules.runs.totals import totals
from evalshelf.rules.scoring.passing import Scale
from evalshelf.services.common.threads import offload
from evalshelf.services.runs.tallies import pin
from evalshelf.store import cases, scores, tallies, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow


async def recount(
    tx: Tx, run: RunRow, case_ids: Collection[str] | None, scales: Mapping[str, Scale]
) -> RunTotals:
    """With None for `case_ids` it starts afresh from all trials and scores, and trusts no stored tally."""
    added_up = RunSums() if case_ids is None else await tallies.sums(tx, run.id)
    # All cases of a run that had none are touched, and are read faster without their ids.
    touched = case_ids if added_up.trials else None
    before = {} if touched is None else await tallies.of_cases(tx, run.id, touched)
    facts = await trials.facts(tx, run, touched), await scores.facts(tx, run.id, touched)
    after = await offload(len(facts[0]), count_cases, *facts)
    await tallies.put_cases(tx, run.id, {key: case for key, case in after.items() if case != before.get(key)})
    changes = [*_grouped(before.values(), -1), *_grouped(after.values(), 1)]
    try:
        added_up = await offload(len(changes), sums.changed, added_up, changes, scales)
    except WorstIsGone:
        everything = _grouped((await tallies.of_cases(tx, run.id)).values(), 1)
        added_up = await offload(len(everything), sums.changed, sums.emptied(added_up), everything, scales)
    if (at := pin(run)) and (new := after.keys() - before.keys()):
        added_up = sums.with_unknown(added_up, new - await cases.active_among(tx, at, new))
    await tallies.put_sums(tx, run.id, added_up)
    return totals(added_up, scales, run.file_warnings, f"Revision {run.set_revision} of {run.set_name}")


def _grouped(counted: Collection[CaseTally], sign: int) -> list[tuple[CaseTally, int]]:
    """Cases with the same results share one tally, which is then added once."""
    distinct = {id(case): case for case in counted}
    return [(distinct[key], sign * count) for key, count in Counter(map(id, counted)).items()]
