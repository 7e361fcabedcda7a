"""Figures over time, laid out for a chart. Positions are shares of its size."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from evalshelf.contracts.agents import AgentHealth
from evalshelf.contracts.alerts import AlertDetail
from evalshelf.rules.common.wording import dollars, duration, number, percent
from evalshelf.web.plot import Axis

Range = tuple[float, float]
# A mark's text is left out if another stands closer than this.
_ROOM = 0.22


class Reading(NamedTuple):
    value: float
    # In words, for the pointer.
    said: str
    range: Range | None = None
    # The line goes on only between readings of one group.
    group: object = None


class Dot(NamedTuple):
    x: float
    y: float
    range: Range | None
    title: str
    # Where the line goes from here.
    onward: Range | None
    is_marked: bool


class Series(NamedTuple):
    dots: list[Dot]
    # That of one step.
    width: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    # Each with its text, and whether there is room for that.
    marks: list[tuple[float, str, bool]]
    # A level to draw across.
    usual: float | None = None


def _laid_out(
    labels: Sequence[str],
    readings: Sequence[Reading | None],
    words: Callable[[float], str],
    marks: Mapping[int, str],
    axis: Axis | None = None,
) -> Series:
    ends = [end for one in readings if one for end in one.range or (one.value,)]
    y, count = axis or Axis.around(0, max(ends, default=0) or 1), len(labels)
    drawn = [(n, one) for n, one in enumerate(readings) if one]
    dots = []
    for (n, one), following in zip(drawn, [*drawn[1:], None], strict=False):
        goes_on = following and following[0] == n + 1 and following[1].group == one.group
        dots.append(
            Dot(
                x=(n + 0.5) / count,
                y=y.at(one.value),
                range=one.range and (y.at(one.range[0]), y.at(one.range[1])),
                title=f"{labels[n]}: {one.said}",
                onward=((n + 1.5) / count, y.at(following[1].value)) if following and goes_on else None,
                is_marked=one.group is True,
            )
        )
    every = (count + 2) // 3
    x_ticks = [((n + 0.5) / count, labels[n]) for n in range(count - 1, -1, -every or -1)]
    placed: list[tuple[float, str, bool]] = []
    for n in sorted(marks, reverse=True):
        placed.append(
            (n / count, marks[n], all(x - n / count > _ROOM for x, _, is_named in placed if is_named))
        )
    return Series(dots, 1 / (count or 1), x_ticks, y.ticks(words), placed)


def _share_axis(readings: Sequence[Reading | None], from_zero: bool) -> Axis:
    """A pass rate always shows 100%, and a crash rate 0%."""
    ends = [end for one in readings if one and one.range for end in one.range]
    return Axis.around(0, max([0.04, *ends])) if from_zero else Axis.around(min([0.9, *ends]), 1)


def _share(
    rate: float | None, interval: Range | None, count: int, of: int, group: object = None
) -> Reading | None:
    if rate is None or interval is None:
        return None
    said = f"{percent(rate)} ({percent(interval[0])} to {percent(interval[1])}), {count:,} of {of:,}"
    return Reading(rate, said, interval, group)


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"


def _version(name: str) -> str:
    return f"v{name}" if name[:1].isdigit() and len(name) < 7 else name


def _frame(health: AgentHealth) -> tuple[list[str], dict[int, str]]:
    new = {
        n: ", ".join(map(_version, day.new_versions)) or ", ".join(day.new_models)
        for n, day in enumerate(health.days)
    }
    return [_day(day.day) for day in health.days], {n: text for n, text in new.items() if text}


def of_traffic(health: AgentHealth) -> dict[str, Series]:
    (labels, marks), days = _frame(health), health.days
    counts = [Reading(day.traces, number(day.traces)) if day.traces else None for day in days]
    crashes = [_share(day.crash_rate, day.crash_interval, day.crashes, day.traces) for day in days]
    times = [
        Reading(p50, f"p50 {duration(p50)}, p95 {duration(p95)}", (p50, p95)) if p50 and p95 else None
        for p50, p95 in ((day.p50_latency_ms, day.p95_latency_ms) for day in days)
    ]
    costs = [
        None if day.cost_usd is None else Reading(day.cost_usd, dollars(day.cost_usd, day.cost_partial))
        for day in days
    ]
    return {
        "traces": _laid_out(labels, counts, number, marks, Axis.around(0, max(4, *(d.traces for d in days)))),
        "crashes": _laid_out(labels, crashes, percent, marks, _share_axis(crashes, from_zero=True)),
        "latency": _laid_out(labels, times, lambda time: duration(time) if time else "0", marks),
        "cost": _laid_out(labels, costs, lambda cost: dollars(cost) if cost else "0", marks),
    }


def of_evaluators(health: AgentHealth) -> dict[str, Series]:
    (labels, marks), found = _frame(health), {}
    for evaluator in health.evaluators:
        of_day = {
            one.label: _share(
                one.pass_rate, one.interval, one.passes, one.passes + one.failures, one.judge_version
            )
            for one in evaluator.days
        }
        rates = [of_day.get(day.day.isoformat()) for day in health.days]
        found[evaluator.name] = _laid_out(labels, rates, percent, marks, _share_axis(rates, from_zero=False))
    return found


def of_alert(alert: AlertDetail) -> Series:
    """For crashes it shows the share that crashed."""
    of_crashes, rates = alert.evaluator is None, []
    for one in alert.trend:
        (low, high), count = one.interval, one.passes + one.failures
        shown = (
            (1 - one.pass_rate, (1 - high, 1 - low), one.failures)
            if of_crashes
            else (one.pass_rate, one.interval, one.passes)
        )
        rates.append(_share(*shown, count, one.is_since))
    times = [one.began_at for one in alert.trend]
    is_one_day = len({time.date() for time in times}) == 1
    labels = [f"{time:%H:%M:%S}" if is_one_day else f"{_day(time)} {time:%H:%M}" for time in times]
    marks: dict[int, str] = {}
    for change in alert.changes:
        at = max(0, sum(one.began_at <= change.first_seen_at for one in alert.trend) - 1)
        name = _version(change.after) if change.kind == "version" else change.after
        marks[at] = ", ".join(filter(None, [marks.get(at), name]))
    usual = 1 - alert.before if of_crashes else alert.before
    axis = _share_axis([*rates, Reading(usual, "", (usual, usual))], of_crashes)
    return _laid_out(labels, rates, percent, marks, axis)._replace(usual=axis.at(usual))
