"""Loads two runs and compares them. Compare, its case page and saving regressions all start here."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Self

from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.runs import Trial
from evalshelf.contracts.scores import Scaling
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare import verdict
from evalshelf.rules.compare.compared import ComparedRuns, ReadRun
from evalshelf.rules.compare.judges import Match, Scored, match
from evalshelf.rules.compare.pairing import Side
from evalshelf.rules.compare.verdict import Decision
from evalshelf.rules.scoring import passing
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.services.common.threads import offload
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import find_pair, run_status
from evalshelf.services.runs.rescaled import Rescaled
from evalshelf.services.runs.trials import trial_contracts
from evalshelf.store import cases, trials
from evalshelf.store.database import Tx
from evalshelf.store.runs import StoredRun
from evalshelf.store.sets import RevisionKey
from evalshelf.store.tables import RunRow


@dataclass(frozen=True)
class Loaded(ReadRun):
    row: RunRow
    # The versions of judges that it is read by, in place of those that stand in it.
    versions: dict[str, int]


@dataclass(frozen=True)
class Compared(ComparedRuns):
    baseline: Loaded
    candidate: Loaded
    rescaled: Rescaled

    async def trials(
        self, tx: Tx, caller: Caller, run: Loaded, ids: Collection[str], with_outputs: bool = True
    ) -> dict[str, list[Trial]]:
        """Their scores have the verdicts that the comparison counted."""
        if not ids:
            return {}
        stored = await trials.of_cases(tx, run.row, ids, with_outputs)
        given = await trial_contracts(tx, caller, run.row, stored, run.versions)
        passing.decide(
            (score for trial in given for score in trial.scores), self.rescaled.scales, self.unrated
        )
        found: dict[str, list[Trial]] = {case_id: [] for case_id in ids}
        for trial in given:
            found[trial.case_id].append(trial)
        return found

    async def cases(self, tx: Tx, ids: Collection[str]) -> dict[str, CaseVersion]:
        return await cases_in(tx, [self.candidate, self.baseline], ids)


async def cases_in(tx: Tx, runs: Iterable[Loaded], ids: Collection[str]) -> dict[str, CaseVersion]:
    """Each as the first of these runs replayed it. Only those that are shown are read."""
    found: dict[str, CaseVersion] = {}
    for run in runs:
        found |= await tallies.replayed(tx, run.row, [i for i in ids if i in run.tags and i not in found])
    return found


async def load_comparison(
    tx: Tx, caller: Caller, now: int, pair: RunPair, margin: float | None = None
) -> Compared:
    found, reader = await find_pair(tx, caller, now, pair), await Reader.begin(tx, caller, now, pair)
    baseline, candidate, judges = await reader.pair(*found)
    decision = await offload(
        candidate.run.cases,
        verdict.decide,
        baseline.side,
        candidate.side,
        reader.rescaled.scales,
        margin,
        judges,
    )
    return reader.compared(baseline, candidate, judges, decision)


@dataclass
class Reader:
    """Reads each run and each revision once, however many comparisons they are in."""

    tx: Tx
    caller: Caller
    now: int
    rescaled: Rescaled
    _revisions: dict[RevisionKey, tuple[dict[str, str], dict[str, list[str]]]] = field(default_factory=dict)
    _runs: dict[Hashable, Loaded] = field(default_factory=dict)

    @classmethod
    async def begin(cls, tx: Tx, caller: Caller, now: int, scaling: Scaling) -> Self:
        return cls(tx, caller, now, await Rescaled.by(tx, caller, scaling))

    async def pair(self, baseline: StoredRun, candidate: StoredRun) -> tuple[Loaded, Loaded, Match]:
        """By the versions of judges that both have."""
        scored = [await _scored(self.tx, stored.row, self.now) for stored in (baseline, candidate)]
        judges, loaded = match(*scored), []
        for stored, by in zip((baseline, candidate), scored, strict=True):
            loaded.append(one := await self._run(stored, judges.instead_of_standing(by.scorers)))
            if one.versions:
                judges.check_coverage(by, tallies.stored_totals(stored.row), one.run)
        return loaded[0], loaded[1], judges

    def compared(self, baseline: Loaded, candidate: Loaded, judges: Match, decision: Decision) -> Compared:
        return Compared(baseline, candidate, decision, judges, self.rescaled.changed, self.rescaled)

    async def _run(self, stored: StoredRun, versions: dict[str, int]) -> Loaded:
        if (key := (stored.row.id, *versions.items())) not in self._runs:
            if (at := tallies.pin(stored.row)) and at not in self._revisions:
                self._revisions[at] = await cases.hashes_and_tags(self.tx, at)
            hashes, tags = self._revisions[at] if at else (None, {})
            run, tally = await self.rescaled.run(self.tx, self.caller, self.now, stored, versions)
            side = Side(tally, hashes, run.status == "completed")
            self._runs[key] = Loaded(run, tags, side, stored.row.set_id, stored.row, versions)
        return self._runs[key]


async def _scored(tx: Tx, run: RunRow, now: int) -> Scored:
    totals = tallies.stored_totals(run)
    is_judgeable = run_status(run, now) == "completed" and totals.agent_errors < totals.trials
    return Scored(run.run_id, await tallies.scorers_of(tx, run), run.is_baseline, is_judgeable)
