"""Loads two runs and compares them. Compare, its case page and saving regressions all start here."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from evalshelf.contracts.compare import CaseComparison, Figures, RunPair
from evalshelf.contracts.runs import Run, Trial
from evalshelf.contracts.scores import Scaling
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare import verdict
from evalshelf.rules.compare.breakdown import telling_trial
from evalshelf.rules.compare.judges import Match, Scored, match
from evalshelf.rules.compare.pairing import Pair, Side
from evalshelf.rules.compare.trajectory import mark_calls
from evalshelf.rules.compare.verdict import Decision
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
class Loaded:
    row: RunRow
    run: Run
    # The active cases of the pinned revision, in order; none if the set is not stored.
    cases: dict[str, CaseVersion]
    # The versions of judges that it is read by, in place of those that stand in it.
    versions: dict[str, int]
    side: Side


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

    @cached_property
    def paired(self) -> list[Pair]:
        return [pair for pair in self.decision.pairs if pair.moves]

    def row(
        self, pair: Pair, before: Sequence[Trial], after: Sequence[Trial]
    ) -> tuple[CaseComparison, Trial | None, Trial | None]:
        """With the trial of each run that shows the case's result."""
        row = pair.contract()
        if version := self.version_of(pair.case_id):
            stored = version.case()
            row.input, row.tags = stored.input, stored.tags
        old, new = (
            telling_trial(before, pair, of_candidate=False),
            telling_trial(after, pair, of_candidate=True),
        )
        if new and new.tool_calls is not None:
            was = old.tool_calls if old and old.tool_calls is not None else new.tool_calls
            row.tools = mark_calls(was, new.tool_calls)
        return row, old, new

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
    _revisions: dict[RevisionKey, dict[str, CaseVersion]] = field(default_factory=dict)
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
        for evaluator in decision.evaluators:
            _hide_rate_of_crashes(evaluator.baseline, evaluator.name, baseline.run)
            _hide_rate_of_crashes(evaluator.candidate, evaluator.name, candidate.run)
        return Compared(baseline, candidate, decision, self.rescaled, judges)

    async def _run(self, stored: StoredRun, versions: dict[str, int]) -> Loaded:
        if (key := (stored.row.id, *versions.items())) not in self._runs:
            if (at := tallies.pin(stored.row)) and at not in self._revisions:
                self._revisions[at] = {one.case_id: one for one in await cases.versions(self.tx, at, False)}
            pinned = self._revisions[at] if at else {}
            run, tally = await self.rescaled.run(self.tx, self.caller, self.now, stored, versions)
            hashes = {case_id: version.content_hash for case_id, version in pinned.items()} if at else None
            side = Side(tally, hashes, run.status == "completed")
            self._runs[key] = Loaded(stored.row, run, pinned, versions, side)
        return self._runs[key]


async def _scored(tx: Tx, run: RunRow, now: int) -> Scored:
    totals = tallies.stored_totals(run)
    is_judgeable = run_status(run, now) == "completed" and totals.agent_errors < totals.trials
    return Scored(run.run_id, await tallies.scorers_of(tx, run), run.is_baseline, is_judgeable)


def _hide_rate_of_crashes(figures: Figures, name: str, run: Run) -> None:
    """Where the run has no rate, only its crashed trials have paired."""
    for own in run.evaluators:
        if own.name == name and own.pass_rate is None:
            figures.pass_rate, figures.mean = None, None if own.mean is None else figures.mean
