"""Loads two runs and judges them. Compare, its case page and saving regressions all start here."""

from collections.abc import Collection
from dataclasses import dataclass

from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.runs import Run, Trial
from evalshelf.rules import verdict
from evalshelf.rules.access import Caller
from evalshelf.rules.pairing import Pair, Side
from evalshelf.rules.revisions import CaseVersion
from evalshelf.rules.verdict import Judgement
from evalshelf.services import run_lookup, tallies
from evalshelf.services.threads import aside
from evalshelf.services.trials import contracts
from evalshelf.store import cases, evaluators, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow


@dataclass(frozen=True)
class Loaded:
    row: RunRow
    run: Run
    side: Side
    # The active cases of the pinned revision, in order; none if the set is not stored.
    cases: dict[str, CaseVersion]

    async def trials(self, tx: Tx, caller: Caller, ids: Collection[str]) -> dict[str, list[Trial]]:
        found: dict[str, list[Trial]] = {case_id: [] for case_id in ids}
        for trial in await contracts(tx, caller, self.row, await trials.of_cases(tx, self.row, ids)):
            found[trial.case_id].append(trial)
        return found


@dataclass(frozen=True)
class Compared:
    baseline: Loaded
    candidate: Loaded
    judgement: Judgement

    @property
    def regressions(self) -> list[Pair]:
        return [pair for pair in self.judgement.pairs if pair.kind == "regression"]

    def version_of(self, case_id: str) -> CaseVersion | None:
        return self.candidate.cases.get(case_id) or self.baseline.cases.get(case_id)


async def load(tx: Tx, caller: Caller, now: int, pair: RunPair) -> Compared:
    revisions: dict[cases.At | None, dict[str, CaseVersion]] = {None: {}}
    loaded = []
    for stored in await run_lookup.find_pair(tx, caller, now, pair):
        at = tallies.pin(stored.row)
        if at and at not in revisions:
            revisions[at] = {version.case_id: version for version in await cases.versions(tx, at, False)}
        run = run_lookup.contract(caller, now, stored)
        hashes = {case_id: version.content_hash for case_id, version in revisions[at].items()} if at else None
        side = Side(await tallies.scored(tx, stored.row), hashes, run.status == "completed")
        loaded.append(Loaded(stored.row, run, side, revisions[at]))
    baseline, candidate = loaded
    scales = await evaluators.scales(tx, caller.dataset_id)
    judgement = await aside(candidate.run.cases, verdict.judge, baseline.side, candidate.side, scales)
    return Compared(baseline, candidate, judgement)
