"""How each agent is doing in production. Its figures come from daily totals alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.agents import (
    DEFAULT_DAYS,
    AgentDay,
    AgentEvaluator,
    AgentHealth,
    AgentQuery,
    AgentSummary,
    Figures,
    SetVerdict,
)
from evalshelf.contracts.alerts import AlertQuery
from evalshelf.contracts.base import moment
from evalshelf.contracts.compare import DEFAULT_MARGIN, RunPair
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.monitors import MonitorQuery
from evalshelf.rules.common import statistics
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.ordering import natural
from evalshelf.rules.common.windows import DAY
from evalshelf.rules.compare import headline
from evalshelf.rules.costs.prices import Prices
from evalshelf.rules.scoring.passing import Scale
from evalshelf.rules.traces.traffic import Slot, Traffic, visit_in
from evalshelf.rules.watching.sequential import WARM_UP, Watch
from evalshelf.services.common import links
from evalshelf.services.common.prices import prices_for
from evalshelf.services.compare.lookup import load_comparison
from evalshelf.services.runs import production
from evalshelf.services.runs.runs import usual_baseline
from evalshelf.services.watching import alerts, monitors
from evalshelf.services.watching.watches import CRASHES, watch_in
from evalshelf.store import alerts as stored_alerts
from evalshelf.store import evaluators, runs, score_days, trace_days, traces, unsettled
from evalshelf.store.database import Database
from evalshelf.store.score_days import Day
from evalshelf.store.tables import RunRow
from evalshelf.store.trace_days import AgentCounts

_SETS, _UNCOUNTED = 10, 10_000


async def listed(db: Database, caller: Caller) -> list[AgentSummary]:
    """Those with open alerts first, and then the busiest."""
    caller.require("evals:read", "traces:read")
    async with db.read() as tx:
        counts = await trace_days.by_agent(tx, caller.dataset_id, db.now() // DAY - DEFAULT_DAYS + 1)
        alarmed = await stored_alerts.open_by_agent(tx, caller.dataset_id)
        others = await stored_alerts.watched_agents(tx, caller.dataset_id) + await traces.agents(
            tx, caller.dataset_id
        )
    found = [
        AgentSummary(
            agent=agent,
            traces=one.traces,
            crashes=one.crashes,
            last_seen=None if one.last_day is None else moment(one.last_day * DAY).date(),
            open_alerts=alarmed.get(agent, 0),
            links=links.of_agent(caller, agent),
        )
        for agent, one in (dict.fromkeys(others, AgentCounts()) | counts).items()
    ]
    return sorted(found, key=lambda one: (not one.open_alerts, -one.traces, one.agent))


async def get(db: Database, caller: Caller, agent: str, wanted: AgentQuery) -> AgentHealth:
    caller.require("evals:read", "traces:read")
    dataset_id, today = caller.dataset_id, db.now() // DAY
    days = range(today - wanted.days + 1, today + 1)
    async with db.read() as tx:
        # With some earlier days, to know what was new on the first.
        slots = await trace_days.of_agent(tx, dataset_id, agent, days.start - 7)
        scored = production.by_name(
            await score_days.since(tx, dataset_id, days.start, agent, only_counted=True)
        )
        watches = {
            w.evaluator: watch_in(w.state) for w in await stored_alerts.watches_of(tx, dataset_id, [agent])
        }
        newest = await runs.newest_of_agent(tx, dataset_id, db.now(), agent, _SETS)
        watching = await monitors.page(db, caller, MonitorQuery(agent=agent, limit=limits.MONITORS))
        last = await unsettled.last_visit(tx, dataset_id, agent) if slots else None
        if not (
            slots
            or scored
            or watches
            or newest
            or watching.count
            or agent in await traces.agents(tx, dataset_id)
        ):
            raise NotFound(
                f"The dataset {caller.dataset} has no traces, scores or runs of the agent {agent!r}."
            )
        scales = await evaluators.scales(tx, dataset_id)
        prices = await prices_for(tx, caller, (one.usage for one in slots.values()))
        alarms = await alerts.page(
            db, caller, AlertQuery(status="open", agent=agent, limit=limits.MAX_PAGE_SIZE)
        )
        uncounted = await unsettled.count_traces(tx, dataset_id, _UNCOUNTED)
    whole = Traffic.together(one for slot, one in slots.items() if slot.day in days)
    by_day = _days(slots, days, prices)
    costs = [day.cost_usd for day in by_day if day.cost_usd is not None]
    seen_as = visit_in(last).slot if last else None
    return AgentHealth(
        agent=agent,
        version=(seen_as and seen_as.version) or None,
        model=(seen_as and seen_as.model) or None,
        monitors=watching.results,
        # Each day at its own prices.
        overall=Figures(**_figures(whole, today, prices) | {"cost_usd": sum(costs) if costs else None}),
        days=by_day,
        crashes_unwatched=_unwatched(watches.get(CRASHES)),
        evaluators=[
            _evaluator(name, scored[name], scales[name], watches.get(name))
            for name in sorted(scored, key=str.casefold)
        ],
        alerts=alarms.results,
        sets=[await _verdict(db, caller, run) if wanted.verdicts else _of_run(run) for run in newest],
        uncounted=uncounted,
        links=links.of_agent(caller, agent),
    )


async def verdicts(db: Database, caller: Caller, agent: str) -> list[SetVerdict]:
    caller.require("evals:read")
    async with db.read() as tx:
        newest = await runs.newest_of_agent(tx, caller.dataset_id, db.now(), agent, _SETS)
    return [await _verdict(db, caller, run) for run in newest]


def _days(slots: Mapping[Slot, Traffic], days: range, prices: Prices) -> list[AgentDay]:
    of_day: dict[int, list[Slot]] = defaultdict(list)
    for slot in sorted(slots, key=lambda slot: (natural(slot.version), slot)):
        of_day[slot.day].append(slot)
    found, last = [], list[Slot]()
    for day in range(min([days.start, *of_day]), days.stop):
        now = of_day[day]
        if day in days:
            figures = _figures(Traffic.together(slots[slot] for slot in now), day, prices)
            new = {f"new_{field}s": _new(field, now, last) for field in ("version", "model")}
            found.append(AgentDay(day=moment(day * DAY).date(), **figures | new))
        last = now or last
    return found


def _new(field: str, now: Sequence[Slot], last: Sequence[Slot]) -> list[str]:
    names, earlier = (list(dict.fromkeys(filter(None, map(attrgetter(field), of)))) for of in (now, last))
    # On an agent's first day, only several are a change.
    is_first = not last and len(names) == 1
    return [] if is_first else [name for name in names if name not in earlier]


def _figures(traffic: Traffic, day: int, prices: Prices) -> dict[str, Any]:
    rate = statistics.share(traffic.crashes, traffic.traces - traffic.crashes)
    return prices.priced(traffic.usage, moment(day * DAY), "trace") | {
        "traces": traffic.traces,
        "crashes": traffic.crashes,
        "crash_rate": rate,
        "crash_interval": None if rate is None else statistics.wilson(rate, traffic.traces),
        "p50_latency_ms": traffic.latency_ms(0.5),
        "p95_latency_ms": traffic.latency_ms(0.95),
    }


def _evaluator(name: str, rows: Sequence[Day], scale: Scale, watch: Watch | None) -> AgentEvaluator:
    alike = [row for row in rows if row.judge_version == rows[-1].judge_version]
    overall, days = production.together(alike, scale, "overall"), production.trend(rows, scale)
    return AgentEvaluator(name=name, overall=overall, days=days, unwatched=_unwatched(watch))


def _unwatched(watch: Watch | None) -> str | None:
    if watch and watch.is_unrated:
        return "No alerts until its threshold or direction is set."
    learnt = len(watch.usual) if watch else 0
    return (
        f"Cannot raise an alert yet: learning the usual rate, {learnt} of {WARM_UP}."
        if learnt < WARM_UP
        else None
    )


def _of_run(run: RunRow) -> SetVerdict:
    return SetVerdict(
        set=run.set_name,
        run_id=run.run_id,
        version=run.version,
        created_at=moment(run.created_at),
        is_baseline=run.is_baseline,
    )


async def _verdict(db: Database, caller: Caller, run: RunRow) -> SetVerdict:
    found = _of_run(run)
    with suppress(NotFound):
        async with db.read_much() as tx:
            if baseline := await usual_baseline(db, caller, run.run_id):
                pair = RunPair(baseline=baseline, candidate=run.run_id)
                decision = (await load_comparison(tx, caller, db.now(), pair, DEFAULT_MARGIN)).decision
                found.baseline, found.verdict = baseline, decision.verdict
                found.summary, found.problems = headline.summary(decision), len(decision.problems)
    return found
