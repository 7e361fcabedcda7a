"""Finds the traces that a from-traces request describes."""

from collections.abc import Collection, Sequence

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.traces import FromTraces
from evalshelf.rules.common import windows
from evalshelf.rules.traces import own_fields
from evalshelf.rules.traces.filters import Predicate, compile_filters
from evalshelf.services.traces.lookup import load_spans
from evalshelf.store import replays, spans, traces
from evalshelf.store.database import Tx
from evalshelf.store.spans import AgentSpan, SpanSearch

_PAGE = 1_000
_ALWAYS = 0, windows.END_OF_TIME
# For each trace its matching agent spans, the newest first.
Matches = dict[str, list[AgentSpan]]


class Search:
    def __init__(self, tx: Tx, dataset_id: int, now: int, set_agent: str, wanted: FromTraces) -> None:
        if wanted.range is None and wanted.trace_ids is None:
            raise Invalid.at("range", "is required, unless trace_ids is given")
        self._tx, self._dataset_id, self._wanted = tx, dataset_id, wanted
        window = windows.resolve(wanted.range, now) if wanted.range else _ALWAYS
        self._predicate: Predicate | None = compile_filters(wanted.filters) if wanted.filters else None
        agent, failing = wanted.agent or set_agent, wanted.failing_evaluator
        self._spans = SpanSearch(agent, wanted.operation, window, wanted.trace_ids, failing, window)
        # Those of other agents that named traces were taken from.
        self.other_agents: set[str] = set()

    async def matches(self) -> Matches:
        """Newest agent span first, ties by trace id."""
        wanted, found = self._wanted, await self._all(self._spans)
        if wanted.trace_ids and not wanted.agent:
            # Someone who picks a trace means that trace, even if its agent is not the set's.
            others = await traces.with_ids(self._tx, self._dataset_id, set(wanted.trace_ids) - found.keys())
            for agent in {row.agent for row in others.values() if row.agent} - {self._spans.agent}:
                ids = [row.trace_id for row in others.values() if row.agent == agent]
                if theirs := await self._all(self._spans._replace(agent=agent, trace_ids=ids)):
                    found |= theirs
                    self.other_agents.add(agent)
        return dict(sorted(found.items(), key=lambda item: (-item[1][0].start, item[0])))

    async def outside_window(self, but: Collection[str | None]) -> tuple[int, bool]:
        """How many more would match, and whether that is all. Only a page on each side is looked at."""
        (start, end), found, is_all = self._spans.window, set(), True
        for side in ((0, start - 1), (end + 1, windows.END_OF_TIME)):
            if side[0] <= side[1]:
                search = self._spans._replace(window=side, scored_in=_ALWAYS)
                page = await spans.agent_spans(self._tx, self._dataset_id, search, None, _PAGE)
                found |= {span.trace_id for span in await self._passing(page)}
                is_all &= len(page) < _PAGE
        return len(found.difference(but)), is_all

    async def _all(self, search: SpanSearch) -> Matches:
        matches: Matches = {}
        last = None
        while page := await spans.agent_spans(self._tx, self._dataset_id, search, last, _PAGE):
            last = page[-1]
            for span in await self._passing(page):
                if span.trace_id not in matches and len(matches) == limits.MATCHING_TRACES:
                    return matches
                matches.setdefault(span.trace_id, []).append(span)
            if len(page) < _PAGE:
                break
        return matches

    async def _passing(self, found: list[AgentSpan]) -> list[AgentSpan]:
        if self._wanted.skip_replays:
            replayed = await replays.among(self._tx, self._dataset_id, {span.trace_id for span in found})
            found = [span for span in found if span.trace_id not in replayed]
        passing = await fitting(self._tx, self._dataset_id, self._predicate, [span[1:] for span in found])
        return [span for span in found if span[1:] in passing]


async def fitting(
    tx: Tx, dataset_id: int, predicate: Predicate | None, keys: Sequence[tuple[str, str]]
) -> set[tuple[str, str]]:
    """Each key is a trace id and a span id."""
    if predicate is None or not keys:
        return set(keys)
    passing = set()
    async for batch in load_spans(tx, dataset_id, keys, with_logged=False):
        for span, _ in batch:
            own = own_fields.of_span(span.trace_id, span.node, span.is_ok, span.kind)
            if predicate(
                {"span": span.attributes, "scope": span.scope, "resource": span.resource, "own": own}
            ):
                passing.add((span.trace_id, span.node.span_id))
    return passing
