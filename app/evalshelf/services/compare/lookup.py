"""Loads two runs and compares them. Compare, its case page and saving regressions all start here."""

from collections.abc import Collection
from dataclasses import dataclass

from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.runs import Run, Trial
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare import verdict
from evalshelf.rules.compare.pairing import Pair, Side
from evalshelf.rules.compare.verdict import Decision
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.services.common.threads import offload
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import find_pair, run_contract
from evalshelf.services.runs.trials import trial_contracts
from evalshelf.store import cases, evaluators, trials
from evalshelf.store.database import Tx
from evalshelf.store.sets import RevisionKey
from evalshelf.store.tables import RunRow


@dataclass(frozen=True)
class Loaded:
    row: RunRow
    run: Run
    # The active cases of the pinned revision, in order; none if the set is not stored.
    cases: dict[str, CaseVersion]

    async def trials(self, tx: Tx, caller: Caller, ids: Collection[str]) -> dict[str, list[Trial]]:
        found: dict[str, list[Trial]] = {case_id: [] for case_id in ids}
        for trial in await trial_contracts(tx, caller, self.row, await trials.of_cases(tx, self.row, ids)):
            found[trial.case_id].append(trial)
        return found


@dataclass(frozen=True)
class Compared:
    baseline: Loaded
    candidate: Loaded
    decision: Decision

    @property
    def regressions(self) -> list[Pair]:
        return [pair for pair in self.decision.pairs if pair.kind == "regression"]

    def version_of(self, case_id: str) -> CaseVersion | None:
        return self.candidate.cases.get(case_id) or self.baseline.cases.get(case_id)


async def load_comparison(tx: Tx, caller: Caller, now: int, pair: RunPair) -> Compared:
    revisions: dict[RevisionKey | None, dict[str, CaseVersion]] = {None: {}}
    loaded, sides = [], []
    for stored in await find_pair(tx, caller, now, pair):
        at = tallies.pin(stored.row)
        if at and at not in revisions:
            revisions[at] = {version.case_id: version for version in await cases.versions(tx, at, False)}
        run = run_contract(caller, now, stored)
        hashes = {case_id: version.content_hash for case_id, version in revisions[at].items()} if at else None
        sides.append(Side(await tallies.without_crashes(tx, stored.row), hashes, run.status == "completed"))
        loaded.append(Loaded(stored.row, run, revisions[at]))
    baseline, candidate = loaded
    scales = await evaluators.scales(tx, caller.dataset_id)
    decision = await offload(candidate.run.cases, verdict.decide, sides[0], sides[1], scales)
    return Compared(baseline, candidate, decision)
