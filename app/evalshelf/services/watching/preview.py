"""Tries a monitor on five recent traces, and estimates what it would take a day. Nothing is stored."""

import asyncio
import math
from collections.abc import Sequence

from evalshelf.contracts.base import moment
from evalshelf.contracts.costs import Priced
from evalshelf.contracts.monitors import MonitorPreview, NewMonitor, PreviewedTrace
from evalshelf.outbound.terms import Terms
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY, END_OF_TIME, HOUR
from evalshelf.rules.common.wording import dollars, listing, number, plural
from evalshelf.rules.scoring import passing
from evalshelf.rules.traces.filters import compile_filters
from evalshelf.services.common.prices import prices_for
from evalshelf.services.grading import judge_versions
from evalshelf.services.grading.asking import Asker, Judgement
from evalshelf.services.jobs import endpoints
from evalshelf.services.traces import history
from evalshelf.services.watching import intake, scorers
from evalshelf.services.watching.monitors import since_of
from evalshelf.store import evaluators, monitors, traces
from evalshelf.store.database import Database, Tx

_TRIED, _LOOKED_AT, _WEEK = 5, 500, 7 * DAY


async def preview(db: Database, caller: Caller, new: NewMonitor) -> MonitorPreview:
    caller.require("evals:write", "traces:read")
    dataset_id, now, check = caller.dataset_id, db.now(), new.model_dump(mode="json")["check"]
    compile_filters(new.filters)
    since = since_of(new, now)
    async with db.read() as tx:
        chosen = await judge_versions.referred_to(tx, caller, new.judge, "judge") if new.judge else None
        own = await evaluators.named(tx, dataset_id, new.name)
        recent = await monitors.newest_traces(tx, dataset_id, new.agent, 0, (END_OF_TIME, ""), _LOOKED_AT)
        fitting = await intake.filtered(tx, dataset_id, new.filters, recent)
        usable = [row.trace_id for row in fitting if not intake.why_skipped(check, row)]
        found = await traces.with_ids(tx, dataset_id, usable[:_TRIED])
        shown = await history.shown(tx, dataset_id, found) if chosen else {}
        count, first = await monitors.count_traces(tx, dataset_id, new.agent, now - _WEEK)
        earlier = 0 if since is None else (await monitors.count_traces(tx, dataset_id, new.agent, since))[0]
        warnings = [] if usable else [await _why_none(tx, caller, new, len(recent), len(fitting))]
    rows = [found[trace_id] for trace_id in usable[:_TRIED]]
    if chosen:
        async with endpoints.connect(chosen.endpoint, Terms(60, tries=2)) as connection:
            said = await Asker(connection, chosen).try_on([shown[row.trace_id] for row in rows], _TRIED)
    else:
        said = list(map(Judgement, await asyncio.to_thread(scorers.checked, check, rows)))
    scale = chosen.scale if chosen else passing.DEFAULT_SCALE
    if own and own.data_type:
        scale = evaluators.scale_of(own)
    results = [
        PreviewedTrace(
            trace_id=row.trace_id,
            input=row.input,
            output=row.answer,
            score=finding.score,
            passed=passing.verdict(finding.score, finding.label, finding.error, scale),
            reasoning=finding.explanation,
            error=finding.error,
        )
        for row, (finding, _) in zip(rows, said, strict=True)
    ]
    share = new.sample * len(usable) / len(recent) if recent else 0
    # Over the time that it has had traces, or a new agent would look cheap.
    seen_for = max(HOUR, now - first) if first else _WEEK
    taken = share * count * DAY / seen_for
    calls, earlier = min(taken, new.daily_limit) if chosen else 0, round(share * earlier)
    cost = await _cost_of(db, caller, said, calls) if chosen else Priced(cost_usd=0)
    if chosen and taken > calls:
        warnings.append(
            f"That is over the daily limit, so each day's later traces would be skipped. A sample of"
            f" {number(math.floor(new.sample * calls / taken * 1000) / 10)}% would fit."
        )
    if chosen and earlier + calls > new.daily_limit and earlier:
        warnings.append(
            "The earlier traces share today's limit with the live ones. Those past it are skipped."
        )
    return MonitorPreview(
        results=results,
        traces_per_day=taken,
        calls_per_day=calls,
        cost_per_day=cost,
        earlier_traces=earlier,
        summary=_summary(seen_for, taken, calls if chosen else None, cost, earlier),
        warnings=warnings,
    )


async def _cost_of(db: Database, caller: Caller, said: Sequence[Judgement], calls: float) -> Priced:
    """So many calls, each like the mean of these."""
    usage = [use for one in said for use in one.usage]
    async with db.read() as tx:
        cost = Priced(**(await prices_for(tx, caller, [usage])).priced(usage, moment(db.now())))
    if cost.cost_usd is not None:
        cost.cost_usd *= calls / sum(bool(one.usage) for one in said)
    return cost


def _summary(seen_for: int, taken: float, calls: float | None, cost: Priced, earlier: int) -> str:
    def about(count: float, noun: str) -> str:
        return f"less than one {noun}" if 0 < count < 1 else f"about {plural(round(count), noun)}"

    hours = round(seen_for / HOUR)
    last = "hour" if hours == 1 else f"{hours} hours" if hours < 48 else f"{round(hours / 24)} days"
    text = f"At the pace of the last {last}, it takes {about(taken, 'trace')} a day"
    if calls is None:
        text += ", and a check costs nothing."
    elif cost.cost_usd is None:
        text += f": {about(calls, 'judge call')}, at a cost that is unknown. {cost.cost_note or ''}"
    else:
        text += f": {about(calls, 'judge call')}, for {dollars(cost.cost_usd, cost.cost_partial)} a day."
    return text.rstrip() + f" It also takes in {about(earlier, 'earlier trace')}." * bool(earlier)


async def _why_none(tx: Tx, caller: Caller, new: NewMonitor, recent: int, fitting: int) -> str:
    if fitting:
        return "Its recent traces crashed, or hold no answer's text. Is content capture on?"
    if recent:
        return f"The filters keep none of its last {plural(recent, 'trace')}."
    seen = listing(await traces.agents(tx, caller.dataset_id)) or "none"
    return f"No production trace is of the agent {new.agent!r} yet. The agents seen are: {seen}."
