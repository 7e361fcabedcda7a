"""Reading the spans of one trace."""

import asyncio
from typing import Any

from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.traces import Message, Span, SpanOutline, TraceOutline
from evalshelf.formats.conventions import messages_of
from evalshelf.rules.common.access import Caller
from evalshelf.rules.traces.nodes import Node
from evalshelf.rules.traces.span_tree import SpanTree
from evalshelf.services.common.files import Spool
from evalshelf.services.common.threads import offload
from evalshelf.services.traces import large
from evalshelf.services.traces.lookup import Stored, load_spans
from evalshelf.services.traces.traces import MS, find, turn_in
from evalshelf.store import spans
from evalshelf.store.database import Database, Tx


async def outline(db: Database, caller: Caller, trace_id: str) -> TraceOutline:
    caller.require("traces:read")
    await large.catch_up(db, caller, [trace_id.lower()])
    async with db.read_much() as tx:
        turn = await turn_in(tx, caller, trace_id)
        found = await _outlines(tx, caller, turn.trace_id)
        listed = await offload(len(found), lambda: [SpanOutline(**one) for one in found.values()])
    return TraceOutline(**dict(turn), spans=listed)


async def whole(db: Database, caller: Caller, trace_id: str) -> Spool:
    """The JSON of a `Trace`. Each call of a long chat repeats the history, so it can be very large."""
    caller.require("traces:read")
    await large.catch_up(db, caller, [trace_id.lower()])
    spool, comma = Spool(), b""

    def write(batch: list[Stored]) -> None:
        nonlocal comma
        for stored in batch:
            spool.write(comma + _span(found, stored).model_dump_json().encode())
            comma = b","

    async with db.read_much() as tx:
        turn = await turn_in(tx, caller, trace_id)
        found = await _outlines(tx, caller, turn.trace_id)
        spool.write(turn.model_dump_json().encode()[:-1] + b',"spans":[')
        async for batch in load_spans(tx, caller.dataset_id, ((turn.trace_id, span_id) for span_id in found)):
            await asyncio.to_thread(write, batch)
    spool.write(b"]}")
    return spool


async def one(db: Database, caller: Caller, trace_id: str, span_id: str) -> Span:
    caller.require("traces:read")
    async with db.read_much() as tx:
        key = (await find(tx, caller, trace_id)).trace_id, span_id.lower()
        for [stored] in [batch async for batch in load_spans(tx, caller.dataset_id, [key])]:
            return await asyncio.to_thread(_span, await _outlines(tx, caller, key[0]), stored)
    raise NotFound(f"The trace {key[0]} has no span {key[1]!r}.")


async def _outlines(tx: Tx, caller: Caller, trace_id: str) -> dict[str, dict[str, Any]]:
    """The fields of each span's outline, parents first."""
    nodes = await spans.outlines(tx, caller.dataset_id, trace_id)
    began = min(node.start for node in nodes)

    def listed() -> dict[str, dict[str, Any]]:
        return {node.span_id: _outline(node, depth, began) for node, depth in SpanTree(nodes).walk}

    return await offload(len(nodes), listed)


def _outline(node: Node, depth: int, began: int) -> dict[str, Any]:
    copied = "span_id", "name", "role", "error", "input_tokens", "output_tokens"
    return {name: getattr(node, name) for name in copied} | {
        "parent_span_id": node.parent_id,
        "depth": depth,
        "offset_ms": (node.start - began) / MS,
        "duration_ms": (node.end - node.start) / MS,
    }


def _span(outlines: dict[str, dict[str, Any]], stored: Stored) -> Span:
    raw = stored.raw()
    return Span(
        **outlines[raw.span_id],
        attributes=raw.attributes,
        resource=raw.origin.resource,
        events=[{"name": event.name, "attributes": event.attributes} for event in raw.events],
        messages=[Message(role=m.role, text=m.text, tool_calls=m.tool_calls) for m in messages_of(raw)],
    )
