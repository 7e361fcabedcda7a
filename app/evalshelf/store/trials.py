"""Reads a run's trials, with what their traces add."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Double, Exists, Join, case, cast, exists, false, func, null, select

from evalshelf.contracts.runs import TrialQuery
from evalshelf.rules.common.chats import Chat
from evalshelf.rules.common.ordering import natural
from evalshelf.rules.costs.figures import Spent
from evalshelf.rules.costs.usage import Usage, of_trial, unpacked
from evalshelf.rules.runs.counting import TrialFact
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.store import sql
from evalshelf.store.database import Tx
from evalshelf.store.prepared import Query, given
from evalshelf.store.scores import counts_among
from evalshelf.store.tables import OutputRow, RunRow, ScoreRow, TraceRow, TrialRow, table

trials, outputs, traces, scores = table(TrialRow), table(OutputRow), table(TraceRow), table(ScoreRow)


def _agent_error(of_trace: Any) -> Any:
    """An output that the harness reported outweighs an error on the trace: it retried, or recovered."""
    return func.coalesce(trials.c.agent_error, case((~trials.c.has_output, of_trace)))


_AGENT_ERROR = _agent_error(traces.c.agent_error)
_LATENCY = func.coalesce(trials.c.latency_ms, cast(traces.c.end_at - traces.c.start_at, Double) / 1e6)
_USAGES = trials.c.usage, traces.c.usage
_SIZE = 500 + sql.size_of(
    *(trials.c.agent_error, outputs.c.output, outputs.c.tools_called, outputs.c.chat),
    *(traces.c.answer, traces.c.tool_calls, traces.c.later_calls),
)


class TrialValues(NamedTuple):
    run_pk: int
    case_id: str
    number: int
    trace_id: str | None
    agent_error: str | None
    latency_ms: float | None
    has_output: bool
    rerun: bool
    usage: str | None


class OutputValues(NamedTuple):
    run_pk: int
    case_id: str
    number: int
    output: Any
    tools_called: list[Any] | None
    reasoning: str | None
    cut_off: bool | None
    chat: Chat | None


class FullTrial(NamedTuple):
    case_id: str
    number: int
    trace_id: str | None
    agent_error: str | None
    latency_ms: float | None
    output: Any
    tools_called: list[Any] | None
    traced_answer: str | None
    traced_calls: list[Any] | None
    later_calls: list[Any] | None
    rerun: bool
    reasoning: str | None
    cut_off: bool | None
    chat: Chat | None
    reported_usage: str | None
    traced_usage: str | None

    @property
    def usage(self) -> Usage:
        return _usage(self.reported_usage, self.traced_usage)

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.case_id, self.number)

    @property
    def traced(self) -> bool:
        return self.traced_calls is not None


def _usage(reported: str | None, traced: str | None) -> Usage:
    return of_trial(unpacked(reported), unpacked(traced))


def _traced_in(dataset_id: Any) -> Join:
    return trials.outerjoin(
        traces, (traces.c.dataset_id == dataset_id) & (traces.c.trace_id == trials.c.trace_id)
    )


def _with_traces(run: RunRow) -> Join:
    return _traced_in(run.dataset_id)


_OF_RUN, _TRACED = trials.c.run_pk == given("run_pk"), _traced_in(given("dataset_id"))
_SPENT = Query(
    select(trials.c.case_id, _LATENCY, *_USAGES)
    .select_from(_TRACED)
    .where(_OF_RUN, _LATENCY.is_not(None) | trials.c.usage.is_not(None), ~trials.c.rerun)
)
_WITH_TOOLS = Query(
    select(trials.c.case_id)
    .select_from(_TRACED.outerjoin(outputs))
    .where(_OF_RUN, outputs.c.tools_called.is_not(None) | traces.c.trace_id.is_not(None)),
    trials.c.case_id,
)


async def stored(tx: Tx, run_pk: int, case_ids: Collection[str]) -> list[TrialRow]:
    return await sql.every_in(
        tx, trials.select().where(trials.c.run_pk == run_pk), trials.c.case_id, case_ids
    )


async def facts(tx: Tx, run: RunRow, case_ids: Collection[str] | None = None) -> dict[str, list[TrialFact]]:
    """By case id."""
    query = select(trials.c.case_id, trials.c.number, _AGENT_ERROR.is_not(None), trials.c.rerun)
    query = query.select_from(_with_traces(run)).where(trials.c.run_pk == run.id)
    return sql.grouped(await sql.tuples_in(tx, query, trials.c.case_id, case_ids), TrialFact._make)


async def keys(tx: Tx, run: RunRow, *, with_crashed: bool) -> list[TrialKey]:
    """In order."""
    found = [
        TrialKey(case_id, trial.number)
        for case_id, attempts in (await facts(tx, run)).items()
        for trial in attempts
        if with_crashed or not trial.crashed
    ]
    return sorted(found, key=TrialKey.order)


async def trace_ids(tx: Tx, run_pk: int) -> dict[TrialKey, str | None]:
    query = select(trials.c.case_id, trials.c.number, trials.c.trace_id).where(trials.c.run_pk == run_pk)
    return {TrialKey(case_id, number): trace_id for case_id, number, trace_id in await sql.tuples(tx, query)}


async def next_numbers(tx: Tx, run_pk: int) -> dict[str, int]:
    """For each case, the number that a further trial gets."""
    query = select(trials.c.case_id, func.max(trials.c.number)).where(trials.c.run_pk == run_pk)
    return {case_id: last + 1 for case_id, last in await sql.tuples(tx, query.group_by(trials.c.case_id))}


async def spent(tx: Tx, run: RunRow) -> list[Spent]:
    """Of the trials that have a latency or usage. Reruns are left out."""
    rows = await _SPENT.tuples(tx, run_pk=run.id, dataset_id=run.dataset_id)
    return [Spent(case_id, latency, _usage(own, traced)) for case_id, latency, own, traced in rows]


async def usages(tx: Tx, run: RunRow, case_ids: Collection[str] | None) -> dict[str, list[Usage]]:
    """By case id, of the trials that have any."""
    query = select(trials.c.case_id, *_USAGES).select_from(_with_traces(run))
    query = query.where(trials.c.run_pk == run.id, func.coalesce(*_USAGES).is_not(None))
    return sql.grouped(await sql.tuples_in(tx, query, trials.c.case_id, case_ids), lambda row: _usage(*row))


def _full(run: RunRow, unread: Collection[Any] = ()) -> Any:
    own = trials.c.case_id, trials.c.number, trials.c.trace_id, _AGENT_ERROR, _LATENCY
    said = (
        outputs.c.output,
        outputs.c.tools_called,
        traces.c.answer,
        traces.c.tool_calls,
        traces.c.later_calls,
    )
    about = trials.c.rerun, outputs.c.reasoning, outputs.c.cut_off, outputs.c.chat
    skipped = set(map(id, unread))
    query = select(*(null() if id(one) in skipped else one for one in (*own, *said, *about, *_USAGES)))
    query = query.select_from(_with_traces(run).outerjoin(outputs)).where(trials.c.run_pk == run.id)
    return query.order_by(trials.c.case_id, trials.c.number)


async def _read(tx: Tx, query: Any, case_ids: Collection[str] | None) -> list[FullTrial]:
    rows = await (
        sql.every(tx, query) if case_ids is None else sql.every_in(tx, query, trials.c.case_id, case_ids)
    )
    return list(map(FullTrial._make, rows))


async def of_cases(
    tx: Tx, run: RunRow, case_ids: Collection[str] | None, with_outputs: bool = True
) -> list[FullTrial]:
    unread = () if with_outputs else (outputs.c.output, traces.c.answer, outputs.c.reasoning)
    return sorted(await _read(tx, _full(run, unread), case_ids), key=lambda trial: trial.key.order())


async def conduct(tx: Tx, run: RunRow, case_ids: Collection[str]) -> list[FullTrial]:
    """Without reruns, and with no more than what each trial answered and called."""
    return await _read(tx, _full(run, (outputs.c.reasoning, *_USAGES)).where(~trials.c.rerun), case_ids)


async def answers(tx: Tx, run: RunRow, case_ids: Collection[str], numbers: range) -> list[FullTrial]:
    """Without their calls, chats and reasoning."""
    unread = (
        outputs.c.tools_called,
        traces.c.tool_calls,
        traces.c.later_calls,
        outputs.c.reasoning,
        outputs.c.chat,
    )
    query = _full(run, unread).where(trials.c.number.between(numbers[0], numbers[-1]))
    return sorted(await _read(tx, query, case_ids), key=lambda trial: trial.key.order())


def _sized(run: RunRow, *columns: Any) -> Any:
    return select(*columns).select_from(_with_traces(run).outerjoin(outputs)).where(trials.c.run_pk == run.id)


async def sizes(tx: Tx, run: RunRow) -> dict[str, tuple[int, int]]:
    """For each case its trials, and about the bytes that reading them takes."""
    query = _sized(run, trials.c.case_id, func.count(), cast(func.sum(_SIZE), BigInteger))
    return {row[0]: row[1:] for row in await sql.tuples(tx, query.group_by(trials.c.case_id))}


async def sizes_in_case(tx: Tx, run: RunRow, case_id: str) -> list[tuple[int, int]]:
    """Each trial's number and size, in order."""
    query = _sized(run, trials.c.number, _SIZE).where(trials.c.case_id == case_id)
    return await sql.tuples(tx, query.order_by(trials.c.number))


async def any_rerun(tx: Tx, run_pk: int) -> bool:
    return (
        await sql.first(tx, select(trials.c.number).filter_by(run_pk=run_pk, rerun=True).limit(1)) is not None
    )


async def page(
    tx: Tx, run: RunRow, wanted: TrialQuery, unrated: Collection[str]
) -> tuple[int, list[FullTrial]]:
    score = exists().where(
        scores.c.run_pk == run.id, scores.c.case_id == trials.c.case_id, scores.c.trial == trials.c.number
    )
    counts = counts_among("run_pk", "case_id", "trial")
    # For a join, PostgreSQL would read every trace.
    traced = select(traces.c.agent_error).filter_by(dataset_id=run.dataset_id, trace_id=trials.c.trace_id)
    crashed = _agent_error(traced.correlate(trials).scalar_subquery()).is_not(None)
    shown = {
        "failed": crashed | score.where(scores.c.passed == false(), scores.c.name.not_in(unrated), counts),
        "agent_errors": crashed,
        "evaluator_errors": score.where(scores.c.error.is_not(None), counts),
    }
    conditions = [shown[wanted.show]] if wanted.show else []
    conditions += [] if wanted.case_id is None else [trials.c.case_id == wanted.case_id]
    # The two databases share no way to sort as people count.
    by_case = select(trials.c.case_id, func.count()).where(trials.c.run_pk == run.id, *conditions)
    sizes = dict(await sql.tuples(tx, by_case.group_by(trials.c.case_id)))
    ids = sorted(sizes, key=natural)
    if part := (wanted.q or "").strip().casefold():
        ids = sorted((i for i in ids if part in i.casefold()), key=lambda case_id: case_id.casefold() != part)
    starts = [0, *accumulate(map(sizes.__getitem__, ids))]
    first, end = bisect_right(starts, wanted.offset) - 1, bisect_left(starts, wanted.offset + wanted.limit)
    places = {case_id: place for place, case_id in enumerate(ids[first:end])}
    skipped = wanted.offset - starts[first]
    query = _full(run).where(*conditions, sql.among(tx, trials.c.case_id, places)).order_by(None)
    query = query.order_by(case(places or {"": 0}, value=trials.c.case_id), trials.c.number)
    rows = await sql.every(tx, query.offset(skipped).limit(wanted.limit)) if places else []
    return starts[-1], list(map(FullTrial._make, rows))


async def cases_with_tools(tx: Tx, run: RunRow, case_ids: Collection[str]) -> set[str]:
    """Those for which the harness or a trace says which tools were called."""
    rows = await _WITH_TOOLS.tuples(tx, case_ids, run_pk=run.id, dataset_id=run.dataset_id)
    return {case_id for (case_id,) in rows}


def _with_output(run: RunRow, traced: bool) -> Any:
    """With `traced`, an answer in a trial's trace counts."""
    has = trials.c.has_output | traces.c.answer.is_not(None) if traced else trials.c.has_output
    query = select(trials.c.case_id, trials.c.number).select_from(_with_traces(run))
    return query.where(trials.c.run_pk == run.id, has, _AGENT_ERROR.is_(None))


async def any_output(tx: Tx, run: RunRow, traced: bool) -> bool:
    return await sql.first(tx, _with_output(run, traced).limit(1)) is not None


async def answered(tx: Tx, run: RunRow, case_ids: Collection[str], traced: bool) -> list[TrialKey]:
    return list(
        map(TrialKey._make, await sql.every_in(tx, _with_output(run, traced), trials.c.case_id, case_ids))
    )


def _in_dataset(dataset_id: Any) -> Exists:
    runs = table(RunRow)
    return (
        exists().where(runs.c.id == trials.c.run_pk, runs.c.dataset_id == dataset_id).correlate_except(runs)
    )


def has_trace(dataset_id: Any, trace_id: Any) -> Exists:
    return exists().where(trials.c.trace_id == trace_id, _in_dataset(dataset_id))


async def with_trace(tx: Tx, dataset_id: int, trace_id: str) -> list[TrialRow]:
    return await sql.every(tx, trials.select().where(trials.c.trace_id == trace_id, _in_dataset(dataset_id)))


_OF_TRACES = Query(
    select(trials.c.run_pk, trials.c.case_id, trials.c.trace_id).where(_in_dataset(given("dataset_id"))),
    trials.c.trace_id,
)


async def cases_with_traces(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[int, set[str]]:
    """By run."""
    found = defaultdict(set)
    for row in await _OF_TRACES.every(tx, trace_ids, dataset_id=dataset_id):
        found[row.run_pk].add(row.case_id)
    return found


async def traces_among(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> set[str]:
    return {row.trace_id for row in await _OF_TRACES.every(tx, trace_ids, dataset_id=dataset_id)}
