"""Reads the daily totals of production scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from evalshelf.contracts.base import moment
from evalshelf.contracts.scores import TrendPoint
from evalshelf.rules.common import statistics
from evalshelf.rules.common.windows import DAY
from evalshelf.rules.scoring import unset
from evalshelf.rules.scoring.passing import Scale
from evalshelf.store.score_days import Day


def by_name(rows: Iterable[Day]) -> dict[str, list[Day]]:
    found = defaultdict(list)
    for row in rows:
        found[row.name].append(row)
    return found


def trend(oldest_first: Sequence[Day], scale: Scale) -> list[TrendPoint]:
    return [
        together(list(rows), scale, moment(day * DAY).date().isoformat())
        for day, rows in groupby(oldest_first, key=lambda row: row.day)
    ]


def together(rows: Sequence[Day], scale: Scale, label: str) -> TrendPoint:
    passes, failures, by_number, off_scale, results, errors, numbers, total = map(
        sum, zip(*(row[3:] for row in rows), strict=True)
    )
    if unset.lacks_threshold(scale, unset.BY_NUMBER * bool(by_number) | unset.OFF_SCALE * bool(off_scale)):
        passes = failures = 0
    rate = statistics.share(passes, failures)
    return TrendPoint(
        label=label,
        results=results,
        passes=passes,
        failures=failures,
        errors=errors,
        mean=total / numbers if numbers else None,
        pass_rate=rate,
        interval=None if rate is None else statistics.wilson(rate, passes + failures),
        judge_version=max(row.judge_version for row in rows) or None,
    )
