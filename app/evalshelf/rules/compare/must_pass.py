"""Cases whose trials must pass, whatever the verdict."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from evalshelf.contracts.gate import CheckedCase, GateCheck, MustPass
from evalshelf.contracts.runs import Run
from evalshelf.rules.common.statistics import EPSILON
from evalshelf.rules.common.wording import percent, plural, shorten
from evalshelf.rules.costs.figures import Spent
from evalshelf.rules.runs.counting import ScoreFact, TrialFact, outranking
from evalshelf.rules.runs.evenness import usual_trials_of
from evalshelf.rules.runs.tally import CaseTally, RunTally

_NAMED = 50


class Standing(NamedTuple):
    """Of one case. A trial that it lacks, beside the run's usual number, has not passed."""

    passes: int
    undecided: int
    absent: int
    trials: int

    def __str__(self) -> str:
        if self.absent == self.trials:
            return "absent"
        others = {"absent": self.absent, "without a verdict": self.undecided}
        return ", ".join(
            [f"{self.passes:,} of {self.trials:,} passed", *(f"{n:,} {w}" for w, n in others.items() if n)]
        )


def standing(
    trials: Sequence[TrialFact], scores: Sequence[ScoreFact], usual: int, unset: Collection[str]
) -> Standing:
    """An evaluator that has failed, or whose threshold or direction is `unset`, proves nothing."""
    said: dict[int, set[bool | None]] = defaultdict(set)
    for score in outranking(scores):
        if score.is_error or score.name in unset:
            said[score.trial].add(None)
        elif score.passed is not None:
            said[score.trial].add(bool(score.passed))
    counted = [{False} if trial.crashed else said[trial.number] for trial in trials if not trial.rerun]
    passes, failures = counted.count({True}), sum(False in verdicts for verdicts in counted)
    expected = max(len(counted), usual, 1)
    return Standing(passes, len(counted) - passes - failures, expected - len(counted), expected)


def check(wanted: MustPass, cases: Mapping[str, Standing]) -> GateCheck:
    """Takes the cases that have the tag."""
    tag, share = wanted
    asked = "every trial" if share == 1 else f"{percent(share)} of their trials"
    short = {i: case for i, case in cases.items() if case.passes < share * case.trials - EPSILON}
    message = f"All {plural(len(cases), 'case')} passed {asked}."
    if not cases:
        message = f"No case of the run's revision of its set has the tag {tag!r}."
    elif short:
        named = ", ".join(f"{shorten(i, 60)} ({case})" for i, case in list(short.items())[:_NAMED])
        more = f" and {len(short) - _NAMED:,} more" if len(short) > _NAMED else ""
        message = f"{len(short):,} of {plural(len(cases), 'case')} did not pass {asked}: {named}{more}."
    passed = bool(cases) and not short
    return GateCheck(name=f"must pass {tag}", passed=passed, message=message, case_ids=list(short))


def checks(
    asked: Sequence[MustPass],
    tags: Mapping[str, Sequence[str]],
    trials: Mapping[str, Sequence[TrialFact]],
    scores: Mapping[str, Sequence[ScoreFact]],
    tally: RunTally,
    run: Run,
) -> list[GateCheck]:
    usual, unset = usual_trials_of(tally.cases), {one.name for one in run.unset}

    def standings(tag: str) -> dict[str, Standing]:
        ids = [case_id for case_id in tags if tag in tags[case_id]]
        return {i: standing(trials.get(i, ()), scores.get(i, ()), usual, unset) for i in ids}

    return [check(one, standings(one.tag)) for one in asked]


def each_case(run: RunTally, pinned: Iterable[str], spent: Sequence[Spent]) -> list[CheckedCase]:
    """In the set's order."""
    times: dict[str, float] = defaultdict(float)
    for trial in spent:
        if trial.latency_ms is not None:
            times[trial.case_id] += trial.latency_ms
    return [
        CheckedCase(
            case_id=case_id,
            trials=case.trials,
            passed=case.passed,
            failing=sorted(name for name, tally in case.by_evaluator.items() if tally.passed is False),
            agent_errors=case.crashes,
            latency_ms=times.get(case_id),
        )
        for case_id, case in (dict.fromkeys(pinned, CaseTally()) | dict(run.cases)).items()
    ]
