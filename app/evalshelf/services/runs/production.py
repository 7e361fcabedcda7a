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
from evalshelf.store.tables import ScoreDayRow


def by_name(rows: Iterable[ScoreDayRow]) -> dict[str, list[ScoreDayRow]]:
    found = defaultdict(list)
    for row in rows:
        found[row.name].append(row)
    return found


def trend(oldest_first: Sequence[ScoreDayRow], scale: Scale) -> list[TrendPoint]:
    return [
        together(list(rows), scale, moment(day * DAY).date().isoformat())
        for day, rows in groupby(oldest_first, key=lambda row: row.day)
    ]


def together(rows: Sequence[ScoreDayRow], scale: Scale, label: str) -> TrendPoint:
    def total(name: str) -> int:
        return sum(getattr(row, name) for row in rows)

    grounds = unset.BY_NUMBER * bool(total("by_number")) | unset.OFF_SCALE * bool(total("off_scale"))
    passes, failures = (
        (0, 0) if unset.lacks_threshold(scale, grounds) else (total("passes"), total("failures"))
    )
    rate = statistics.share(passes, failures)
    return TrendPoint(
        label=label,
        results=total("results"),
        passes=passes,
        failures=failures,
        errors=total("errors"),
        mean=total("total") / numbers if (numbers := total("numbers")) else None,
        pass_rate=rate,
        interval=None if rate is None else statistics.wilson(rate, passes + failures),
        judge_version=max(row.judge_version for row in rows) or None,
    )
