"""Which way is better, for an evaluator that has verdicts of its own and no config to say."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from statistics import covariance

from evalshelf.rules.common.statistics import EPSILON
from evalshelf.rules.runs.tally import RunTally
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale
from evalshelf.rules.scoring.unset import doubts_direction


def from_labels(runs: Sequence[RunTally], scales: Mapping[str, Scale]) -> dict[str, Scale]:
    """The scale of each evaluator of the runs, with the direction that its labels give."""
    found = {name: scales.get(name, DEFAULT_SCALE) for run in runs for name in run.numbers}
    for name, scale in found.items():
        if doubts_direction(name, scale) and (higher := _higher_passes(name, runs)) is not None:
            found[name] = replace(scale, higher_is_better=higher, has_direction=True)
        elif not scale.has_direction and _only_lower_passes(name, runs):
            found[name] = replace(scale, higher_is_better=False, has_direction=True)
    return found


def _only_lower_passes(name: str, runs: Sequence[RunTally]) -> bool:
    """Whatever its name: every number that passed is below every one that failed."""
    if any(run.grounds.get(name) for run in runs):
        return False
    highest_pass, lowest_failure = -inf, inf
    for case in (case for run in runs for case in run.cases.values()):
        if (
            (tally := case.by_evaluator.get(name))
            and tally.values
            and bool(tally.passes) != bool(tally.failures)
        ):
            if tally.passes:
                highest_pass = max(highest_pass, *tally.values)
            else:
                lowest_failure = min(lowest_failure, *tally.values)
            if highest_pass >= lowest_failure:
                return False
    return highest_pass > -inf and lowest_failure < inf


def _higher_passes(name: str, runs: Sequence[RunTally]) -> bool | None:
    # A verdict that rests on a number, or on yes or no, only repeats the default.
    if any(run.grounds.get(name) for run in runs):
        return None
    tallies = (case.by_evaluator.get(name) for run in runs for case in run.cases.values())
    points = [
        (tally.passes / verdicts, tally.value or 0.0)
        for tally in tallies
        if tally and tally.values and (verdicts := tally.passes + tally.failures)
    ]
    if all(share == value for share, value in points):
        return True
    if all(share == 1 - value for share, value in points):
        return False
    shares, values = zip(*points, strict=True)
    if min(shares) == max(shares) or max(values) - min(values) <= EPSILON:
        return None
    return covariance(shares, values) > 0
