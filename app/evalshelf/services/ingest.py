"""Stores OTLP spans and log records. When a call returns, they are on disk."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from evalshelf.formats.conventions import to_node
from evalshelf.formats.conventions.events import is_content
from evalshelf.formats.otlp import evaluations, from_json, from_protobuf, replies
from evalshelf.formats.otlp.evaluations import Report
from evalshelf.formats.otlp.model import RawLog, RawSpan
from evalshelf.formats.otlp.replies import Encoding
from evalshelf.rules.access import Caller
from evalshelf.rules.revisions import digest
from evalshelf.rules.span_tree import Node, SpanTree
from evalshelf.services import reports, span_trees
from evalshelf.store import accounts, spans, traces
from evalshelf.store.database import Database


@dataclass
class _Arrival:
    """One request, read and ready to store."""

    dataset_id: int
    rejected: list[str] = field(default_factory=list)
    nodes: dict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    spans: list[dict[str, Any]] = field(default_factory=list)
    origins: dict[int, dict[str, Any]] = field(default_factory=dict)
    content: list[dict[str, Any]] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    # Why scores or trials were left out.
    refusals: list[str] = field(default_factory=list)

    def report(self, read: Callable[..., Report | None], *source: Any) -> None:
        try:
            if found := read(*source):
                self.reports.append(found)
        except ValueError as error:
            self.refusals.append(str(error))

    def add_span(self, span: RawSpan) -> None:
        origin = self.origins.get(id(span.origin)) or self.origins.setdefault(
            id(span.origin),
            {"dataset_id": self.dataset_id, "digest": digest(span.origin), **span.origin._asdict()},
        )
        node = to_node(span)
        self.nodes[span.trace_id].append(node)
        self.spans.append(
            dict(
                zip(spans.NODE_COLUMNS, node, strict=True),
                dataset_id=self.dataset_id,
                trace_id=span.trace_id,
                origin=origin["digest"],
                attributes=span.attributes,
                events=span.events,
            )
        )
        self.report(evaluations.read_trial, span)
        for event in filter(evaluations.is_score, span.events):
            record = RawLog(
                span.trace_id, span.span_id, event._replace(time=event.time or span.end), span.origin
            )
            self.report(evaluations.read_score, record, span.attributes)

    def add_record(self, record: RawLog) -> None:
        event = record.event
        if evaluations.is_score(event):
            self.report(evaluations.read_score, record)
        elif record.trace_id and record.span_id and is_content(event):
            self.content.append(
                {
                    "dataset_id": self.dataset_id,
                    "trace_id": record.trace_id,
                    "span_id": record.span_id,
                    "digest": digest(event),
                    "name": event.name,
                    "created_at": event.time,
                    "position": len(self.content),
                    "attributes": event.attributes,
                }
            )


async def receive_spans(db: Database, caller: Caller, body: bytes, encoding: Encoding) -> bytes:
    """Returns the reply, in the same encoding."""
    caller.require("traces:write")

    def read() -> _Arrival:
        batch = (from_json if encoding == "application/json" else from_protobuf).read_spans(body)
        arrival = _Arrival(caller.dataset_id, batch.rejected)
        for span in {(span.trace_id, span.span_id): span for span in reversed(batch.items)}.values():
            arrival.add_span(span)
        return arrival

    arrival = await asyncio.to_thread(read)
    await _store(db, caller, arrival)
    return replies.for_spans(arrival.rejected, arrival.refusals, encoding)


async def receive_logs(db: Database, caller: Caller, body: bytes, encoding: Encoding) -> bytes:
    """Records that are neither scores nor GenAI content are accepted and dropped."""
    caller.require("logs:write")

    def read() -> _Arrival:
        batch = (from_json if encoding == "application/json" else from_protobuf).read_logs(body)
        arrival = _Arrival(caller.dataset_id, batch.rejected)
        for record in batch.items:
            arrival.add_record(record)
        return arrival

    arrival = await asyncio.to_thread(read)
    await _store(db, caller, arrival)
    return replies.for_logs(arrival.rejected + arrival.refusals, encoding)


async def _store(db: Database, caller: Caller, arrival: _Arrival) -> None:
    grown = {*arrival.nodes, *(row["trace_id"] for row in arrival.content)}
    if not grown and not arrival.reports:
        return
    scored = {report.trace_id for report in arrival.reports if report.trace_id}
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        await spans.add_content(tx, arrival.content)
        trees = await span_trees.load(tx, caller.dataset_id, grown | scored, arrival.nodes)
        await spans.add(tx, arrival.spans, list(arrival.origins.values()))
        changed = {trace_id: tree for trace_id, tree in trees.items() if trace_id in grown}
        await traces.put(tx, _summaries(caller.dataset_id, changed))
        await reports.catch_up(tx, caller, changed)
        arrival.refusals += await reports.record(tx, caller, db.now(), arrival.reports, trees)


def _summaries(dataset_id: int, trees: Mapping[str, SpanTree]) -> list[dict[str, Any]]:
    rows = []
    for trace_id, tree in trees.items():
        root, agent, nodes = tree.walk[0][0], tree.main_agent(), tree.nodes.values()
        exchange = tree.exchange(agent or root)
        input_tokens, output_tokens = tree.tokens()
        rows.append(
            {
                "dataset_id": dataset_id,
                "trace_id": trace_id,
                "name": root.name,
                "agent": agent.agent if agent else next((node.agent for node in nodes if node.agent), None),
                "agent_span_id": agent.span_id if agent else None,
                "start_at": min(node.start for node in nodes),
                "end_at": max(node.end for node in nodes),
                "span_count": len(nodes),
                "input_tokens": input_tokens,
                "output_tokens": output_tokens,
                "agent_error": exchange.error if agent else None,
                "tools": exchange.tools,
                "input": exchange.input,
                "answer": exchange.answer,
            }
        )
    return rows
