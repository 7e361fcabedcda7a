"""Two runs that have been compared, wherever they were read from, and what is said of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalshelf.contracts.base import Page
from evalshelf.contracts.causes import Explained
from evalshelf.contracts.compare import CaseComparison, Comparison, Confirmed, Counts, Figures
from evalshelf.contracts.costs import Cost
from evalshelf.contracts.runs import EvaluatorSummary, Run, Trial
from evalshelf.rules.common.wording import number, plural
from evalshelf.rules.compare import headline, problems
from evalshelf.rules.compare.breakdown import by_tag, telling_trial
from evalshelf.rules.compare.judges import Match
from evalshelf.rules.compare.pairing import Pair, Side
from evalshelf.rules.compare.trajectory import mark_calls
from evalshelf.rules.compare.verdict import Decision
from evalshelf.rules.runs import evenness
from evalshelf.rules.runs.tally import CaseTally
from evalshelf.rules.scoring.passing import Scale
from evalshelf.rules.sets.revisions import CaseVersion

TrialsByCase = Mapping[str, Sequence[Trial]]
# Those that are shown, as the candidate replayed them, or else as the baseline did.
Versions = Mapping[str, CaseVersion]


@dataclass(frozen=True)
class ReadRun:
    run: Run
    # Of the active cases of the pinned revision, in order; none if the set is not stored.
    tags: Mapping[str, list[str]]
    side: Side
    set_id: int | None


@dataclass(frozen=True)
class ComparedRuns:
    baseline: ReadRun
    candidate: ReadRun
    decision: Decision
    judges: Match
    # The scales that hold for this comparison alone.
    own_scales: Mapping[str, Scale]

    def __post_init__(self) -> None:
        for evaluator in self.decision.evaluators:
            _hide_rate_of_crashes(evaluator.baseline, evaluator.name, self.baseline.run)
            _hide_rate_of_crashes(evaluator.candidate, evaluator.name, self.candidate.run)

    @property
    def regressions(self) -> list[Pair]:
        return [pair for pair in self.decision.pairs if pair.kind == "regression"]

    @cached_property
    def paired(self) -> list[Pair]:
        return [pair for pair in self.decision.pairs if pair.moves]

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        return {**self.baseline.tags, **self.candidate.tags}

    @property
    def unrated(self) -> set[str]:
        return {unset.name for unset in self.decision.unset if unset.threshold}

    def paired_tallies(self, run: ReadRun) -> dict[str, CaseTally]:
        sides = ((p.case_id, p.after if run is self.candidate else p.before) for p in self.paired)
        return {case_id: tally for case_id, tally in sides if tally}

    def row(
        self, pair: Pair, versions: Versions, before: Sequence[Trial], after: Sequence[Trial]
    ) -> tuple[CaseComparison, Trial | None, Trial | None]:
        """With the trial of each run that shows the case's result."""
        row = pair.contract()
        if version := versions.get(pair.case_id):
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

    def rows(
        self, pairs: Sequence[Pair], versions: Versions, before: TrialsByCase, after: TrialsByCase
    ) -> list[CaseComparison]:
        return [
            self.row(pair, versions, before.get(pair.case_id, []), after.get(pair.case_id, []))[0]
            for pair in pairs
        ]

    def contract(
        self, cases: Page[CaseComparison], explained: Explained, costs: Sequence[Cost], **of_server: Any
    ) -> Comparison:
        """`costs` are the baseline's and the candidate's, over the paired cases."""
        baseline, candidate, decision = self.baseline.run, self.candidate.run, self.decision
        return Comparison(
            baseline=baseline.run_id,
            candidate=candidate.run_id,
            baseline_run=baseline,
            candidate_run=candidate,
            verdict=decision.verdict,
            summary=headline.summary(decision),
            details=list(headline.details(decision)),
            paired=len(self.paired),
            counts=Counts.model_validate(Counter(pair.kind for pair in decision.pairs)),
            confirmed=Confirmed.model_validate(
                Counter(pair.kind for pair in decision.pairs if pair.confirmed)
            ),
            new_failures=decision.new_failures,
            margin=decision.margin,
            within_margin=decision.within_margin,
            unset=decision.unset,
            unjudged=self.judges.unjudged,
            problems=decision.problems,
            **dict(explained),
            notes=self.notes(),
            evaluators=decision.evaluators,
            tags=by_tag(decision.pairs, self.tags),
            baseline_cost=costs[0],
            candidate_cost=costs[1],
            cases=cases,
            **of_server,
        )

    def uncompared_failures(self) -> list[EvaluatorSummary]:
        """The candidate's evaluators that have failures, and that the baseline lacks."""
        known = {one.name for one in self.baseline.run.evaluators} | {
            one.name for one in self.decision.evaluators
        }
        return [one for one in self.candidate.run.evaluators if one.failures and one.name not in known]

    def notes(self) -> list[str]:
        old, new, decision = self.baseline.run, self.candidate.run, self.decision
        notes = problems.notes(decision.candidate, decision.baseline) + self.judges.notes
        notes += [
            f"The candidate fails {one.failures:,} of {one.passes + one.failures:,} on {one.name}, which the"
            " baseline lacks and the verdict leaves out."
            for one in self.uncompared_failures()
        ]
        for name, scale in self.own_scales.items():
            said = [f"is better when {'higher' if scale.higher_is_better else 'lower'}"] * scale.has_direction
            said += [f"passes at {number(scale.threshold)}"] * (scale.pass_threshold is not None)
            notes.append(f"For this comparison, {name} {' and '.join(said)}.")
        if (self.baseline.set_id, old.set) != (self.candidate.set_id, new.set):
            are_stored = self.baseline.set_id and self.candidate.set_id
            by = "id and content" if are_stored else "id alone, since one set is not stored"
            notes.append(f"These runs are of different sets ({old.set} and {new.set}). Cases pair by {by}.")
        elif old.set_revision != new.set_revision:
            notes.append(
                f"The baseline replayed revision {old.set_revision} of the set, and the candidate"
                f" revision {new.set_revision}."
            )
        if old.agent != new.agent:
            notes.append(f"These runs are of different agents ({old.agent} and {new.agent}).")
        if old.status != "completed":
            notes.append("The baseline run has not completed.")
        if errors := sum(evaluator.errors for evaluator in old.evaluators):
            notes.append(f"The baseline has {plural(errors, 'evaluator error')}, which pair with nothing.")
        notes += [f"Baseline: {warning}" for warning in evenness.warnings_of(decision.baseline.tally.cases)]
        notes += problems.of_people(decision.pairs)
        # Of an evaluator that both runs have, the comparison says what is unset.
        compared_on = {evaluator.name for evaluator in decision.evaluators}
        covered = {unset.message for unset in new.unset if unset.name in compared_on}
        notes += [unset.message for unset in decision.unset]
        return notes + [f"Candidate: {warning}" for warning in new.warnings if warning not in covered]


def _hide_rate_of_crashes(figures: Figures, name: str, run: Run) -> None:
    """Where the run has no rate, only its crashed trials have paired."""
    for own in run.evaluators:
        if own.name == name and own.pass_rate is None:
            figures.pass_rate, figures.mean = None, None if own.mean is None else figures.mean
