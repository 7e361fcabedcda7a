"""What a trial costs and takes, over many of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from statistics import fmean
from typing import NamedTuple, Protocol

from evalshelf.contracts.costs import Cost
from evalshelf.rules.common import statistics
from evalshelf.rules.common.wording import dollars, duration
from evalshelf.rules.costs.prices import Prices
from evalshelf.rules.costs.usage import Usage, Use, summed

LABELS = {
    "mean_cost_usd": "Cost a trial",
    "mean_tokens": "Tokens a trial",
    "p50_latency_ms": "p50 latency",
    "p95_latency_ms": "p95 latency",
}


class Spent(NamedTuple):
    """Of one trial."""

    case_id: str
    latency_ms: float | None
    usage: Usage


class Counted(Protocol):
    @property
    def trials(self) -> int: ...


def cost_among(spent: Sequence[Spent], cases: Mapping[str, Counted], prices: Prices, at: datetime) -> Cost:
    known = [trial for trial in spent if trial.case_id in cases]
    return cost_of(known, sum([case.trials for case in cases.values()]), prices, at)


def cost_of(known: Sequence[Spent], trials: int, prices: Prices, at: datetime) -> Cost:
    """Of so many `trials`, of which those that are not `known` have no latency and no usage."""
    latencies = sorted([trial.latency_ms for trial in known if trial.latency_ms is not None])
    metered = [trial for trial in known if trial.usage]
    uses = [use for trial in metered for use in trial.usage]
    total = summed([*uses, Use(calls=trials - len(metered))])
    tokens = [n for trial in metered if (n := sum([use.tokens for use in trial.usage]))]
    by_case = defaultdict(list)
    for trial in metered:
        if parts := [cost for use in trial.usage if (cost := prices.dollars(use, at)) is not None]:
            by_case[trial.case_id].append(sum(parts))
    mean = round(fmean([cost for costs in by_case.values() for cost in costs]), 12) if by_case else None
    # Trials of one case are alike, so the interval counts cases.
    error = statistics.standard_error([sum(costs) / len(costs) for costs in by_case.values()])
    priced = prices.priced(total, at, "trial")
    is_partial = {
        "mean_cost_usd": priced["cost_partial"],
        "mean_tokens": tokens and not all(use.has_all_tokens for use in total),
        **dict.fromkeys(["p50_latency_ms", "p95_latency_ms"], 0 < len(latencies) < trials),
    }
    return Cost(
        p50_latency_ms=statistics.percentile(latencies, 0.5),
        p95_latency_ms=statistics.percentile(latencies, 0.95),
        mean_tokens=fmean(tokens) if tokens else None,
        mean_cost_usd=mean,
        cost_interval=None if mean is None or error is None else statistics.around(mean, error, least=0),
        partial=[name for name, is_so in is_partial.items() if is_so],
        cost_note=priced["cost_note"] if metered else None,
    )


def in_words(cost: Cost, name: str) -> str:
    """One of the figures that have `LABELS`."""
    if (value := getattr(cost, name)) is None:
        return "unknown"
    said = (
        dollars(value)
        if name.endswith("_usd")
        else duration(value)
        if name.endswith("_ms")
        else f"{value:,.0f}"
    )
    return f"{said} (partial)" if name in cost.partial else said
