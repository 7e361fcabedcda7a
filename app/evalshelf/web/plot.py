"""Where each run stands in a plot of quality against cost. Positions are shares of the plot's size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evalshelf.contracts.matrix import MatrixEvaluator, MatrixRun
from evalshelf.rules.common.wording import dollars, duration, number, percent

# Runs whose cost is unknown stand to the right of this, and never at 0.
_KNOWN_WIDTH = 0.78
_NEAR = 0.05


class Axis(NamedTuple):
    low: float
    high: float
    step: float

    @classmethod
    def around(cls, low: float, high: float) -> "Axis":
        """With about four round steps."""
        rough = (high - low or abs(high) or 1) / 4
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        return cls(first * step, max(last, first + 1) * step, step)

    def at(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self, words: Callable[[float], str], width: float = 1) -> list[tuple[float, str]]:
        values = [self.low + n * self.step for n in range(round((self.high - self.low) / self.step) + 1)]
        return [(self.at(value) * width, words(value)) for value in values]


class Point(NamedTuple):
    run: MatrixRun
    # Its place among the runs, from 1.
    number: int
    label: str
    x: float
    y: float
    x_range: tuple[float, float] | None
    y_range: tuple[float, float]
    # How many earlier points it would hide.
    covers: int = 0


class Plot(NamedTuple):
    evaluator: str
    evaluators: list[str]
    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    points: list[Point]
    # Where the runs of unknown cost begin, if there are any.
    unknown_from: float | None


def of(runs: Sequence[MatrixRun], labels: Sequence[str], evaluator: str | None) -> Plot | None:
    """Against latency if no cost is known. By default it shows the evaluator on which most cases moved."""
    by_moves = sorted(
        (e for run in runs for e in run.evaluators if e.quality is not None),
        key=lambda e: (-e.worse - e.better, e.name),
    )
    if not by_moves:
        return None
    names = sorted({e.name for e in by_moves})
    name = evaluator if evaluator in names else by_moves[0].name
    shown = {
        n: e for n, run in enumerate(runs) for e in run.evaluators if e.name == name and e.quality is not None
    }
    is_rate = any(e.pass_rate is not None for e in shown.values())
    shown = {n: e for n, e in shown.items() if (e.pass_rate is not None) == is_rate}
    heights = [end for e in shown.values() for end in _ends(e)]
    y = Axis.around(min(heights), max(heights))

    by_time = all(run.mean_cost_usd is None for run in runs) and any(run.p95_latency_ms for run in runs)
    costs = {n: runs[n].p95_latency_ms if by_time else runs[n].mean_cost_usd for n in shown}
    ranges = {n: None if by_time else runs[n].cost_interval for n in shown}
    unknown = [n for n, cost in costs.items() if cost is None]
    width = 0 if len(unknown) == len(shown) else _KNOWN_WIDTH if unknown else 1
    x = Axis.around(0, 1.05 * max((ranges[n] or (0, cost or 0))[1] for n, cost in costs.items()))

    def point(n: int, e: MatrixEvaluator) -> Point:
        cost, across, (low, high) = costs[n], ranges[n], _ends(e)
        left = (
            x.at(cost) * width
            if cost is not None
            else width + (1 - width) * (unknown.index(n) + 1) / (len(unknown) + 1)
        )
        x_range = across and (x.at(across[0]) * width, x.at(across[1]) * width)
        return Point(runs[n], n + 1, labels[n], left, y.at(e.quality or 0), x_range, (y.at(low), y.at(high)))

    is_upside_down = not (is_rate or next(iter(shown.values())).higher_is_better)
    return Plot(
        evaluator=name,
        evaluators=names,
        x_title="p95 latency, since no cost is known" if by_time else "Cost a trial",
        y_title=f"{name}: {'pass rate' if is_rate else 'mean'}" + ", lower is better" * is_upside_down,
        x_ticks=x.ticks(duration if by_time else dollars, width) if width else [],
        y_ticks=y.ticks(percent if is_rate else number),
        points=_apart([point(n, e) for n, e in shown.items()]),
        unknown_from=width if unknown else None,
    )


def _ends(evaluator: MatrixEvaluator) -> tuple[float, float]:
    return evaluator.quality_interval or (evaluator.quality or 0, evaluator.quality or 0)


def _apart(points: Sequence[Point]) -> list[Point]:
    return [
        one._replace(
            covers=sum(
                abs(one.x - other.x) < _NEAR / 4 and abs(one.y - other.y) < _NEAR for other in points[:n]
            )
        )
        for n, one in enumerate(points)
    ]
