"""Counts a run's trials and scores into tallies."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Sized
from statistics import fmean
from typing import NamedTuple

import msgspec

from evalshelf.contracts.scores import ScoreSource
from evalshelf.rules.runs.tally import CaseTally, Tally
from evalshelf.rules.scoring import passing, unset
from evalshelf.rules.scoring.passing import Scale

SOURCE_RANK = {"harness": 0, "judge": 1, "human": 2}


class TrialFact(NamedTuple):
    """What counting needs to know of a case's trial."""

    number: int
    crashed: bool
    rerun: bool = False


class ScoreFact(NamedTuple):
    """What counting needs to know of a case's score."""

    trial: int
    name: str
    source: ScoreSource
    value: float | None
    passed: bool | None
    is_error: bool
    number_decides: bool
    label: str | None = None

    def on_scale(self, scale: Scale) -> "ScoreFact":
        error = "" if self.is_error else None
        return self._replace(passed=passing.verdict(self.value, self.label, error, scale))


def count_of(facts: Iterable[Mapping[str, Sized]]) -> int:
    return sum(len(of_case) for by_case in facts for of_case in by_case.values())


def count_cases(
    trials: Mapping[str, Sequence[TrialFact]], scores: Mapping[str, Sequence[ScoreFact]]
) -> dict[str, CaseTally]:
    """By case id. Crashes are in no evaluator's tally yet, since their value depends on the whole run."""
    counted: dict[object, CaseTally] = {}
    cases = {}
    for case_id, attempts in trials.items():
        facts = tuple(attempts), tuple(scores.get(case_id, ()))
        cases[case_id] = counted.get(facts) or counted.setdefault(facts, _count_case(*facts))
    return cases


def _count_case(trials: Sequence[TrialFact], scores: Sequence[ScoreFact]) -> CaseTally:
    if not (reruns := {trial.number for trial in trials if trial.rerun}):
        return _count(trials, scores)
    case, again = (
        _count([t for t in trials if t.rerun == is_so], [s for s in scores if (s.trial in reruns) == is_so])
        for is_so in (False, True)
    )
    return msgspec.structs.replace(case, reruns=again)


def _count(trials: Sequence[TrialFact], scores: Sequence[ScoreFact]) -> CaseTally:
    crashed = {trial.number for trial in trials if trial.crashed}
    tallies: dict[str, Tally] = {}
    for score in scores:
        tally = tallies.get(score.name) or tallies.setdefault(score.name, Tally())
        tally.by_machine |= score.source != "human"
    counted = [score for score in outranking(scores) if score.trial not in crashed]
    for score in counted:
        _add(tallies[score.name], score)
    if len({(score.trial, score.name) for score in counted}) < len(counted):
        for name, tally in tallies.items():
            tally.per_trial = _per_trial([score for score in counted if score.name == name])
    return CaseTally(len(trials), len(crashed), tallies)


def _per_trial(scores: Sequence[ScoreFact]) -> Tally | None:
    """Of one evaluator. None if no trial has two."""
    by_trial: dict[int, Tally] = defaultdict(Tally)
    for score in scores:
        _add(by_trial[score.trial], score)
    verdicts = [tally.passed for tally in by_trial.values()]
    values = tuple(fmean(tally.values) for tally in by_trial.values() if tally.values)
    found = Tally(len(verdicts), verdicts.count(True), verdicts.count(False), values=values)
    return found if len(by_trial) < len(scores) else None


def _add(tally: Tally, score: ScoreFact) -> None:
    tally.results += 1
    tally.by_people += score.source == "human"
    if score.is_error:
        tally.errors += 1
        return
    if score.value is not None:
        tally.values += (score.value,)
    tally.grounds |= unset.grounds_of(score.value, score.label, score.number_decides)
    if score.passed:
        tally.passes += 1
    elif score.passed is not None:
        tally.failures += 1


def outranking(scores: Sequence[ScoreFact]) -> Sequence[ScoreFact]:
    """On one trial and name, a person outranks a judge and a judge the harness."""
    if len({score.source for score in scores}) < 2:
        return scores
    best: dict[tuple[int, str], int] = {}
    for score in scores:
        subject = score.trial, score.name
        best[subject] = max(best.get(subject, 0), SOURCE_RANK[score.source])
    return [score for score in scores if SOURCE_RANK[score.source] == best[score.trial, score.name]]
