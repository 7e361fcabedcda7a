"""Puts the stored parts of traces together."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from evalshelf.formats.conventions import with_content
from evalshelf.formats.otlp.model import Event, Origin, RawSpan
from evalshelf.rules.traces.nodes import Node
from evalshelf.rules.traces.span_tree import SpanTree
from evalshelf.store import spans
from evalshelf.store.database import Tx
from evalshelf.store.spans import Details


async def load_trees(
    tx: Tx, dataset_id: int, trace_ids: Collection[str], arriving: Mapping[str, Sequence[Node]] | None = None
) -> dict[str, SpanTree]:
    """The traces that have spans. `arriving` are not stored yet, and give way to those that are."""
    stored = await spans.nodes(tx, dataset_id, trace_ids)
    logged = await load_content(tx, dataset_id, trace_ids)
    trees = {}
    for trace_id in trace_ids:
        nodes = {node.span_id: node for node in [*(arriving or {}).get(trace_id, ()), *stored[trace_id]]}
        for span_id, events in logged[trace_id].items():
            if span_id in nodes:
                nodes[span_id] = with_content(nodes[span_id], events)
        if nodes:
            trees[trace_id] = SpanTree(nodes.values())
    return trees


async def load_bare_trees(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, SpanTree]:
    """They tell which span is whose, and no more."""
    found = await spans.bare_nodes(tx, dataset_id, trace_ids)
    return {trace_id: SpanTree(nodes) for trace_id, nodes in found.items()}


def raw_span(stored: Details, logged: Sequence[Event] = ()) -> RawSpan:
    """As it came, with the log records about it among its events."""
    events = [*(Event(*event) for event in stored.events), *logged]
    origin = Origin(stored.resource, stored.scope)
    return RawSpan(stored.trace_id, *stored.node[:6], stored.attributes, events, origin)


async def load_content(
    tx: Tx, dataset_id: int, trace_ids: Collection[str]
) -> dict[str, dict[str, list[Event]]]:
    """What log records said, by trace and span."""
    found: dict[str, dict[str, list[Event]]] = defaultdict(lambda: defaultdict(list))
    for row in await spans.content(tx, dataset_id, trace_ids):
        found[row.trace_id][row.span_id].append(Event(row.name, row.created_at, row.attributes))
    return found
