"""Which way is better, for an evaluator whose name suggests less and that has no config to say."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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
    return found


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
