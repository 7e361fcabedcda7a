"""Adds a stored run up."""

from collections.abc import Collection
from typing import Any

from evalshelf.contracts.runs import RunTotals
from evalshelf.rules import tally
from evalshelf.rules.passing import DEFAULT_SCALE
from evalshelf.rules.revisions import CaseVersion
from evalshelf.rules.tally import RunTally
from evalshelf.rules.wording import plural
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
    return tally.count_scores(await trials.facts(tx, run, ids), await scores.facts(tx, run.id, ids))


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
    counted = await settled(tx, run)
    warnings = [*changes.get("file_warnings", run.file_warnings), *await _warnings(tx, run, counted)]
    return await runs.change(tx, run.id, totals=tally.totals(counted, warnings).model_dump_json(), **changes)


async def _warnings(tx: Tx, run: RunRow, counted: RunTally) -> list[str]:
    scales = await evaluators.scales(tx, run.dataset_id)
    warnings = [
        f"{name} has numbers outside 0 to 1 and no label or pass threshold, so"
        f" {DEFAULT_SCALE.threshold} decides. Set its threshold on the Evaluators page."
        for name in sorted(await scores.decided_off_scale(tx, run.id))
        if scales.get(name, DEFAULT_SCALE).pass_threshold is None
    ]
    if (at := pin(run)) and (unknown := counted.cases.keys() - await cases.content_hashes(tx, at)):
        warnings.append(
            f"Revision {run.set_revision} of {run.set_name} lacks {plural(len(unknown), 'case')} of this run,"
            f" such as {min(unknown)!r}."
        )
    return warnings
