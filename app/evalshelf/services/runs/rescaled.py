"""Reads runs with thresholds and directions that hold for one request, or by another version of a judge."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from evalshelf.contracts.runs import Run
from evalshelf.contracts.scores import Scaling
from evalshelf.rules.common.access import Caller
from evalshelf.rules.runs import scorers, sums
from evalshelf.rules.runs.counting import ScoreFact, count_cases, count_of
from evalshelf.rules.runs.tally import RunTally
from evalshelf.rules.scoring import unset
from evalshelf.rules.scoring.passing import Scale
from evalshelf.services.common.threads import offload
from evalshelf.services.runs.lookup import run_contract
from evalshelf.services.runs.tallies import as_stored, totals_of
from evalshelf.store import evaluators, scores, tallies, trials
from evalshelf.store.database import Tx
from evalshelf.store.runs import StoredRun
from evalshelf.store.scores import Versions


@dataclass(frozen=True)
class Rescaled:
    scales: Mapping[str, Scale]
    # Those that differ from the stored ones, by which the stored verdicts were decided.
    changed: Mapping[str, Scale]

    @classmethod
    async def by(cls, tx: Tx, caller: Caller, wanted: Scaling) -> Self:
        stored = await evaluators.scales(tx, caller.dataset_id)
        changed = unset.overridden(stored, wanted)
        return cls(stored | changed, changed)

    async def run(
        self, tx: Tx, caller: Caller, now: int, stored: StoredRun, versions: Versions = None
    ) -> tuple[Run, RunTally]:
        """With its tally, which has no crashes counted in. Any change takes a pass over its scores."""
        row, run = stored.row, await run_contract(tx, caller, now, stored)
        if not (self.changed or versions):
            return run, await as_stored(tx, row)
        facts = await trials.facts(tx, row), await self.facts(tx, row.id, None, versions)
        cases = await offload(count_of(facts), count_cases, *facts)
        nothing, counted = sums.emptied(await tallies.sums(tx, row.id)), sums.grouped(cases.values())
        added_up = await offload(len(counted), sums.changed, nothing, counted, self.scales)
        added_up = replace(added_up, scorers=scorers.using(added_up.scorers, versions or {}))
        return run.model_copy(update=dict(totals_of(row, added_up, self.scales))), RunTally.of(cases)

    async def facts(
        self, tx: Tx, run_pk: int, ids: Collection[str] | None, versions: Versions = None
    ) -> dict[str, list[ScoreFact]]:
        changed = self.changed
        return {
            case_id: [fact.on_scale(changed[fact.name]) if fact.name in changed else fact for fact in given]
            for case_id, given in (await scores.facts(tx, run_pk, ids, versions)).items()
        }
