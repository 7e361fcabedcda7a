"""A run that is held in memory, and counted by the rules that count a stored one."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from msgspec.structs import replace

from evalshelf.contracts.costs import Cost
from evalshelf.contracts.runs import Run, Trial
from evalshelf.contracts.scores import Score
from evalshelf.rules.common.calls import in_full, names_of
from evalshelf.rules.compare.causes.traits import Attempt
from evalshelf.rules.costs import figures
from evalshelf.rules.costs.figures import Spent
from evalshelf.rules.costs.prices import Prices
from evalshelf.rules.runs import evenness, scorers, sums
from evalshelf.rules.runs.counting import ScoreFact, TrialFact, count_cases
from evalshelf.rules.runs.incoming import (
    IncomingScore,
    IncomingTrial,
    Results,
    TrialKey,
    last_of_each,
    scorers_of,
)
from evalshelf.rules.runs.sums import CaseUsage, RunSums
from evalshelf.rules.runs.tally import CaseTally, RunTally
from evalshelf.rules.runs.totals import totals
from evalshelf.rules.scoring import passing
from evalshelf.rules.scoring.passing import Scale


class HeldRun:
    def __init__(self, results: Results, scales: Mapping[str, Scale], at: datetime) -> None:
        self._scales, self._at, self._prices = scales, at, Prices()
        self._trials: dict[str, dict[int, IncomingTrial]] = defaultdict(dict)
        for key in sorted(results.trials, key=TrialKey.order):
            self._trials[key.case_id][key.number] = results.trials[key]
        self._scores: dict[str, list[tuple[int, IncomingScore]]] = defaultdict(list)
        for score in sorted(last_of_each(results.scores), key=lambda one: (one.trial, one.name)):
            if score.trial:
                self._scores[score.trial.case_id].append((score.trial.number, score))
        self.scorers = scorers.kept(scorers_of(results.scores))
        self.trial_facts = {
            case_id: [TrialFact(n, one.agent_error is not None, bool(one.rerun)) for n, one in each.items()]
            for case_id, each in self._trials.items()
        }
        self.score_facts = {i: [self._fact(*one) for one in given] for i, given in self._scores.items()}
        self.tally = RunTally.of(count_cases(self.trial_facts, self.score_facts))
        self.spent = [
            Spent(case_id, one.latency_ms, one.usage)
            for case_id, each in self._trials.items()
            for one in each.values()
            if not one.rerun and (one.latency_ms is not None or one.usage)
        ]

    def contract(self, run_id: str, version: str, warnings: list[str], expected: Collection[str]) -> Run:
        cases = self.tally.cases
        added_up = sums.changed(RunSums(scorers=self.scorers), sums.grouped(cases.values()), self._scales)
        added_up = replace(
            added_up,
            expected_cases=len(expected),
            covered_cases=sum(case.scored for case in cases.values()) if expected else 0,
            uneven=evenness.first_uneven(cases),
        )
        usages = ([one.usage for one in each.values() if one.usage] for each in self._trials.values())
        added_up = sums.with_usage(added_up, [CaseUsage.of(each) for each in usages if each], ())
        return Run(
            run_id=run_id,
            agent="",
            version=version,
            set="files",
            set_revision=None,
            set_exists=False,
            status="completed",
            is_baseline=False,
            created_at=self._at,
            **dict(totals(added_up, self._scales, warnings, "The other file")),
            **self._prices.metered(added_up.whole_usage, self._at, "trial"),
        )

    def cost(self, cases: Mapping[str, CaseTally]) -> Cost:
        return figures.cost_among(self.spent, cases, self._prices, self._at)

    def attempts(self) -> dict[str, list[Attempt]]:
        return {
            case_id: [
                Attempt(
                    n,
                    one.agent_error,
                    one.output,
                    None if one.tools_called is None else in_full(one.tools_called),
                )
                for n, one in each.items()
                if not one.rerun
            ]
            for case_id, each in self._trials.items()
        }

    def trials(self, ids: Collection[str], unrated: Collection[str] = ()) -> dict[str, list[Trial]]:
        found = {i: [self._trial(i, n, one) for n, one in self._trials.get(i, {}).items()] for i in ids}
        passing.decide(
            (s for each in found.values() for one in each for s in one.scores), self._scales, unrated
        )
        return found

    def has_tools(self, case_id: str) -> bool:
        return any(one.tools_called is not None for one in self._trials.get(case_id, {}).values())

    def first_with_error(self, kind: str) -> list[Trial]:
        """Of an agent, or of an evaluator."""
        for case_id, each in self._trials.items():
            erred = {n for n, score in self._scores.get(case_id, ()) if score.finding.error}
            for n, one in each.items():
                if one.agent_error if kind == "agent" else n in erred:
                    return [self._trial(case_id, n, one)]
        return []

    def _fact(self, trial: int, score: IncomingScore) -> ScoreFact:
        value, label, _, error = score.finding
        passed = passing.verdict(value, label, error, self._scales[score.name])
        decides = passing.number_decides(value, label, error)
        return ScoreFact(trial, score.name, "harness", value, passed, error is not None, decides, label)

    def _trial(self, case_id: str, number: int, trial: IncomingTrial) -> Trial:
        """With what a report shows of it."""
        calls = None if trial.tools_called is None else in_full(trial.tools_called)
        scores = [
            Score.model_construct(
                name=one.name, value=one.finding.score, passed=None, **one.finding._asdict()
            )
            for n, one in self._scores.get(case_id, ())
            if n == number
        ]
        return Trial.model_construct(
            case_id=case_id,
            trial=number,
            input=None,
            reference=None,
            trace_id=trial.trace_id,
            latency_ms=trial.latency_ms,
            output=trial.output,
            tools_called=None if calls is None else names_of(calls),
            tool_calls=calls,
            agent_error=trial.agent_error,
            scores=scores,
            rerun=bool(trial.rerun),
        )
