"""Loads two runs and compares them. Compare, its case page and saving regressions all start here."""

from collections.abc import Collection
from dataclasses import dataclass

from evalshelf.contracts.compare import Figures, RunPair
from evalshelf.contracts.runs import Run, Trial
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare import verdict
from evalshelf.rules.compare.judges import Match, Scored, match
from evalshelf.rules.compare.pairing import Pair, Side
from evalshelf.rules.compare.verdict import Decision
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.services.common.threads import offload
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import find_pair, run_status
from evalshelf.services.runs.rescaled import Rescaled
from evalshelf.services.runs.trials import trial_contracts
from evalshelf.store import cases, trials
from evalshelf.store.database import Tx
from evalshelf.store.sets import RevisionKey
from evalshelf.store.tables import RunRow


@dataclass(frozen=True)
class Loaded:
    row: RunRow
    run: Run
    # The active cases of the pinned revision, in order; none if the set is not stored.
    cases: dict[str, CaseVersion]
    # The versions of judges that it is read by, in place of those that stand in it.
    versions: dict[str, int]


@dataclass(frozen=True)
class Compared:
    baseline: Loaded
    candidate: Loaded
    decision: Decision
    rescaled: Rescaled
    judges: Match

    @property
    def regressions(self) -> list[Pair]:
        return [pair for pair in self.decision.pairs if pair.kind == "regression"]

    def version_of(self, case_id: str) -> CaseVersion | None:
        return self.candidate.cases.get(case_id) or self.baseline.cases.get(case_id)

    async def trials(
        self, tx: Tx, caller: Caller, run: Loaded, ids: Collection[str]
    ) -> dict[str, list[Trial]]:
        """Their scores have the verdicts that the comparison counted."""
        given = await trial_contracts(
            tx, caller, run.row, await trials.of_cases(tx, run.row, ids), run.versions
        )
        self.rescaled.decide(given, {unset.name for unset in self.decision.unset if unset.threshold})
        found: dict[str, list[Trial]] = {case_id: [] for case_id in ids}
        for trial in given:
            found[trial.case_id].append(trial)
        return found


async def load_comparison(
    tx: Tx, caller: Caller, now: int, pair: RunPair, margin: float | None = None
) -> Compared:
    revisions: dict[RevisionKey | None, dict[str, CaseVersion]] = {None: {}}
    loaded, sides = [], []
    found, rescaled = await find_pair(tx, caller, now, pair), await Rescaled.by(tx, caller, pair)
    scored = [await _scored(tx, stored.row, now) for stored in found]
    judges = match(*scored)
    for stored, by in zip(found, scored, strict=True):
        at = tallies.pin(stored.row)
        if at and at not in revisions:
            revisions[at] = {version.case_id: version for version in await cases.versions(tx, at, False)}
        versions = judges.instead_of_standing(by.scorers)
        run, tally = await rescaled.run(tx, caller, now, stored, versions)
        if versions:
            judges.check_coverage(by, tallies.stored_totals(stored.row), run)
        hashes = {case_id: version.content_hash for case_id, version in revisions[at].items()} if at else None
        sides.append(Side(tally, hashes, run.status == "completed"))
        loaded.append(Loaded(stored.row, run, revisions[at], versions))
    baseline, candidate = loaded
    decision = await offload(
        candidate.run.cases, verdict.decide, sides[0], sides[1], rescaled.scales, margin, judges
    )
    for evaluator in decision.evaluators:
        _hide_rate_of_crashes(evaluator.baseline, evaluator.name, baseline.run)
        _hide_rate_of_crashes(evaluator.candidate, evaluator.name, candidate.run)
    return Compared(baseline, candidate, decision, rescaled, judges)


async def _scored(tx: Tx, run: RunRow, now: int) -> Scored:
    totals = tallies.stored_totals(run)
    is_judgeable = run_status(run, now) == "completed" and totals.agent_errors < totals.trials
    return Scored(run.run_id, await tallies.scorers_of(tx, run), run.is_baseline, is_judgeable)


def _hide_rate_of_crashes(figures: Figures, name: str, run: Run) -> None:
    """Where the run has no rate, only its crashed trials have paired."""
    for own in run.evaluators:
        if own.name == name and own.pass_rate is None:
            figures.pass_rate, figures.mean = None, None if own.mean is None else figures.mean
