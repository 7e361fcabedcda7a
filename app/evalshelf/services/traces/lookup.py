"""Puts the stored parts of traces together."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from evalshelf.formats.conventions import with_content
from evalshelf.formats.otlp.model import Event, Origin, RawSpan
from evalshelf.rules.common.batches import in_batches
from evalshelf.rules.traces.nodes import Node
from evalshelf.rules.traces.span_tree import SpanTree
from evalshelf.services.common.threads import offload
from evalshelf.store import contents, spans
from evalshelf.store.contents import Logged
from evalshelf.store.database import Tx
from evalshelf.store.spans import Details, Key

# What a span takes in memory beside its texts. It also keeps a batch's keys few enough for one statement.
_SPAN_BYTES = 2_000


class Stored(NamedTuple):
    details: Details
    logged: Sequence[Logged]

    def raw(self) -> RawSpan:
        """As it came, with the log records about it among its events."""
        one, node = self.details, self.details.node
        events = [Event(*event) for event in (*one.events, *self.logged)]
        own = node.span_id, node.parent_id, node.name, node.start, node.end, node.error
        return RawSpan(one.trace_id, *own, one.attributes, events, Origin(one.resource, one.scope))


async def load_trees(
    tx: Tx,
    dataset_id: int,
    trace_ids: Collection[str],
    arriving: Mapping[str, Mapping[str, Node]] | None = None,
) -> dict[str, SpanTree]:
    """The traces that have spans. `arriving` are not stored yet, and give way to those that are."""
    nodes = {trace_id: dict(own) for trace_id, own in (arriving or {}).items() if trace_id in trace_ids}
    for trace_id, stored in (await spans.nodes(tx, dataset_id, trace_ids)).items():
        nodes.setdefault(trace_id, {}).update((node.span_id, node) for node in stored)

    def add(logged: Mapping[Key, Sequence[Logged]]) -> None:
        for (trace_id, span_id), events in logged.items():
            nodes[trace_id][span_id] = with_content(nodes[trace_id][span_id], list(map(Event._make, events)))

    sizes = await contents.sizes(tx, dataset_id, nodes)
    for keys in in_batches(
        (key, _SPAN_BYTES + size) for key, size in sizes.items() if key[1] in nodes[key[0]]
    ):
        await asyncio.to_thread(add, await contents.of_spans(tx, dataset_id, keys))
    return await offload(
        sum(map(len, nodes.values())),
        lambda: {trace_id: SpanTree(own.values()) for trace_id, own in nodes.items()},
    )


async def load_bare_trees(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, SpanTree]:
    """They tell which span is whose, and no more."""
    found = await spans.bare_nodes(tx, dataset_id, trace_ids)
    return {trace_id: SpanTree(nodes) for trace_id, nodes in found.items()}


async def load_spans(
    tx: Tx, dataset_id: int, keys: Iterable[Key], with_logged: bool = True
) -> AsyncIterator[list[Stored]]:
    """Those that exist, in order, a few megabytes at a time."""
    if not (wanted := list(keys)):
        return
    trace_ids = {trace_id for trace_id, _ in wanted}
    sizes = await spans.sizes(tx, dataset_id, trace_ids)
    more = await contents.sizes(tx, dataset_id, trace_ids) if with_logged else {}
    for batch in in_batches(
        (key, _SPAN_BYTES + sizes[key] + more.get(key, 0)) for key in wanted if key in sizes
    ):
        details = await spans.details_of(tx, dataset_id, batch)
        logged = await contents.of_spans(tx, dataset_id, [key for key in batch if key in more])
        yield [Stored(details[key], logged.get(key, ())) for key in batch]
