"""Keeps a run's tallies and sums current. A write recounts only the cases that it touched."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from evalshelf.contracts.runs import RunTotals
from evalshelf.rules.common.wording import NAMED
from evalshelf.rules.runs import scorers, sums
from evalshelf.rules.runs.counting import count_cases, count_of
from evalshelf.rules.runs.evenness import usual_trials
from evalshelf.rules.runs.scorers import Scorer
from evalshelf.rules.runs.sums import CaseUsage, RunSums, WorstIsGone, grouped
from evalshelf.rules.scoring.passing import Scale
from evalshelf.services.common.threads import offload
from evalshelf.services.runs.tallies import pin, totals_of
from evalshelf.store import cases, scores, sets, tallies, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow


async def begin(tx: Tx, run: RunRow) -> RunTotals:
    """Of a new run, which lacks every case."""
    await tallies.put_sums(tx, run.id, nothing := await _nothing(tx, run))
    return totals_of(run, nothing, {})


async def recount(
    tx: Tx,
    run: RunRow,
    case_ids: Collection[str] | None,
    scales: Mapping[str, Scale],
    arrived: Collection[Scorer] | None,
) -> RunSums:
    """With None for `case_ids` it starts afresh from all trials and scores, and trusts no stored tally.

    `arrived` are the scorers of the new scores, or None if one may have left.
    """
    added_up = await (_nothing(tx, run) if case_ids is None else tallies.sums(tx, run.id))
    given_by = (
        None if case_ids is None or arrived is None else scorers.with_arrivals(added_up.scorers, arrived)
    )
    if given_by is None:
        given_by = scorers.kept(await scores.scorers(tx, run.id))
    added_up = replace(added_up, scorers=given_by)
    # All cases of a run that had none are touched, and are read faster without their ids.
    touched = case_ids if added_up.cases_by_trials or added_up.reruns else None
    before = {} if touched is None else await tallies.of_cases(tx, run.id, touched)
    facts = await trials.facts(tx, run, touched), await scores.facts(tx, run.id, touched)
    after = await offload(count_of(facts), count_cases, *facts)
    await tallies.put_cases(tx, run.id, {key: case for key, case in after.items() if case != before.get(key)})
    changes = [*grouped(before.values(), -1), *grouped(after.values())]
    try:
        added_up = await offload(len(changes) * len(scales), sums.changed, added_up, changes, scales)
    except WorstIsGone:
        everything = grouped((await tallies.of_cases(tx, run.id)).values())
        added_up = await offload(len(everything), sums.changed, sums.emptied(added_up), everything, scales)
    had, has = ({key for key, case in counted.items() if case.trials} for counted in (before, after))
    was_scored, is_scored = (
        {key for key, case in counted.items() if case.scored} for counted in (before, after)
    )
    if (at := pin(run)) and (moved := (had ^ has) | (was_scored ^ is_scored)):
        known = set(await cases.content_hashes(tx, at, moved))
        covered = added_up.covered_cases + len(known & is_scored) - len(known & was_scored)
        added_up = sums.with_unknown(
            replace(added_up, covered_cases=covered), has - had - known, had - has - known
        )
    is_even, usual = len(added_up.cases_by_trials) < 2, usual_trials(added_up.cases_by_trials)
    added_up = replace(added_up, uneven=() if is_even else await tallies.uneven(tx, run.id, usual, NAMED))
    added_up = await _with_usage(tx, run, added_up, touched)
    await tallies.put_sums(tx, run.id, added_up)
    return added_up


async def _with_usage(tx: Tx, run: RunRow, added_up: RunSums, touched: Collection[str] | None) -> RunSums:
    """With None for `touched`, `added_up` has no usage yet."""
    before = await tallies.usage_of(tx, run.id, touched) if added_up.metered or touched is None else {}
    after = {key: CaseUsage.of(each) for key, each in (await trials.usages(tx, run, touched)).items()}
    changed = {key: case for key, case in after.items() if case != before.get(key)}
    await tallies.put_usage(tx, run.id, changed, before.keys() - after.keys())
    return sums.with_usage(added_up, after.values(), () if touched is None else before.values())


async def _nothing(tx: Tx, run: RunRow) -> RunSums:
    at = pin(run)
    return RunSums(expected_cases=await sets.case_count(tx, at) if at else 0)
