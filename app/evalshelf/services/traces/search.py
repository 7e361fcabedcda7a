"""Finds the traces that a from-traces request describes."""

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.traces import FromTraces
from evalshelf.rules.common import windows
from evalshelf.rules.traces.filters import Predicate, compile_filters
from evalshelf.store import spans, traces, trials
from evalshelf.store.database import Tx
from evalshelf.store.spans import AgentSpan, SpanSearch

_PAGE = 1_000
# For each trace its matching agent spans, the newest first.
Matches = dict[str, list[AgentSpan]]


async def find(tx: Tx, dataset_id: int, now: int, set_agent: str, wanted: FromTraces) -> Matches:
    """Newest agent span first, ties by trace id."""
    if wanted.range is None and wanted.trace_ids is None:
        raise Invalid.at("range", "is required, unless trace_ids is given")
    window = windows.resolve(wanted.range, now) if wanted.range else (0, windows.END_OF_TIME)
    predicate = compile_filters(wanted.filters) if wanted.filters else None
    search = SpanSearch(
        wanted.agent or set_agent,
        wanted.operation,
        window,
        wanted.trace_ids,
        wanted.failing_evaluator,
        wanted.skip_replays,
    )
    matches = await _search(tx, dataset_id, search, predicate)
    if wanted.trace_ids and not wanted.agent:
        # Someone who picks a trace means that trace, even if its agent is not the set's.
        others = await traces.with_ids(tx, dataset_id, set(wanted.trace_ids) - matches.keys())
        for agent in {row.agent for row in others.values() if row.agent} - {set_agent}:
            ids = [row.trace_id for row in others.values() if row.agent == agent]
            matches |= await _search(tx, dataset_id, search._replace(agent=agent, trace_ids=ids), predicate)
    return dict(sorted(matches.items(), key=lambda item: (-item[1][0].start, item[0])))


async def _search(tx: Tx, dataset_id: int, search: SpanSearch, predicate: Predicate | None) -> Matches:
    matches: Matches = {}
    last = None
    while found := await spans.agent_spans(tx, dataset_id, search, last, _PAGE):
        last = found[-1]
        if search.skip_replays:
            replays = await trials.traces_among(tx, dataset_id, {span.trace_id for span in found})
            found = [span for span in found if span.trace_id not in replays]
        if predicate:
            passing = {
                (span.trace_id, span.span_id)
                for span in await spans.details_of(tx, dataset_id, found)
                if predicate({"span": span.attributes, "scope": span.scope, "resource": span.resource})
            }
            found = [span for span in found if (span.trace_id, span.span_id) in passing]
        for span in found:
            if span.trace_id not in matches and len(matches) == limits.MATCHING_TRACES:
                return matches
            matches.setdefault(span.trace_id, []).append(span)
    return matches
