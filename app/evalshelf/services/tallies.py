"""Adds a stored run up."""

from collections.abc import Collection, Mapping
from typing import Any

from evalshelf.contracts.runs import RunTotals
from evalshelf.rules import tally
from evalshelf.rules.passing import DEFAULT_SCALE, Scale
from evalshelf.rules.revisions import CaseVersion
from evalshelf.rules.tally import RunTally
from evalshelf.rules.totals import totals
from evalshelf.rules.wording import plural
from evalshelf.services.threads import aside
from evalshelf.store import cases, evaluators, runs, scores, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow


def pin(run: RunRow) -> cases.At | None:
    """The revision that the run replayed; None if its set is not a stored one."""
    return (run.set_id, run.set_revision) if run.set_id and run.set_revision else None


async def replayed(tx: Tx, run: RunRow, ids: Collection[str]) -> dict[str, CaseVersion]:
    return await cases.with_ids(tx, at, ids) if (at := pin(run)) else {}


async def scored(tx: Tx, run: RunRow, ids: Collection[str] | None = None) -> RunTally:
    """Without crashes, which a comparison counts in for both of its runs at once."""
    if ids is None and (packed := await runs.packed_tally(tx, run.id)):
        return RunTally.unpack(packed)
    return await _count(tx, run, ids)


async def _count(tx: Tx, run: RunRow, ids: Collection[str] | None = None) -> RunTally:
    facts = await trials.facts(tx, run, ids), await scores.facts(tx, run.id, ids)
    return await aside(len(facts[1]), tally.count_scores, *facts)


async def settled(tx: Tx, run: RunRow, ids: Collection[str] | None = None) -> RunTally:
    counted = await scored(tx, run, ids)
    if ids is not None:
        # A crash also fails the evaluators that scored none of these cases.
        for evaluator in RunTotals.model_validate_json(run.totals).evaluators:
            counted.numbers.setdefault(evaluator.name, set())
    tally.count_crashes([counted], await evaluators.scales(tx, run.dataset_id))
    return counted


async def rebuild(tx: Tx, run: RunRow, **changes: Any) -> RunRow:
    """Stores the run's totals anew, with any other changes to its row."""
    counted, scales = await _count(tx, run), await evaluators.scales(tx, run.dataset_id)
    await runs.put_tally(tx, run.id, counted.pack())
    tally.count_crashes([counted], scales)
    warnings = [*changes.get("file_warnings", run.file_warnings), *await _warnings(tx, run, counted, scales)]
    figures = await aside(len(counted.cases), totals, counted, warnings)
    return await runs.change(tx, run.id, totals=figures.model_dump_json(), **changes)


async def _warnings(tx: Tx, run: RunRow, counted: RunTally, scales: Mapping[str, Scale]) -> list[str]:
    is_off_scale = any(not 0 <= number <= 1 for numbers in counted.numbers.values() for number in numbers)
    off_scale = set(await scores.decided_off_scale(tx, run.id) if is_off_scale else [])
    off_scale |= {name for name in counted.numbers if not scales.get(name, DEFAULT_SCALE).is_within_unit}
    warnings = [
        f"{name} has numbers outside 0 to 1 and no label or pass threshold, so"
        f" {DEFAULT_SCALE.threshold} decides. Set its threshold on the Evaluators page."
        for name in sorted(off_scale)
        if scales.get(name, DEFAULT_SCALE).pass_threshold is None
    ]
    if (at := pin(run)) and (unknown := counted.cases.keys() - await cases.active_ids(tx, at)):
        warnings.append(
            f"Revision {run.set_revision} of {run.set_name} lacks {plural(len(unknown), 'case')} of this run,"
            f" such as {min(unknown)!r}."
        )
    return warnings
