"""Stores OTLP spans and log records. When a call returns, they are on disk."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalshelf.formats.conventions import to_node
from evalshelf.formats.conventions.events import is_content
from evalshelf.formats.otlp import evaluations, from_json, from_protobuf, metrics, replies
from evalshelf.formats.otlp.evaluations import Report
from evalshelf.formats.otlp.model import RawLog, RawSpan
from evalshelf.formats.otlp.replies import Encoding
from evalshelf.rules.common.access import Caller
from evalshelf.rules.sets.revisions import digest
from evalshelf.rules.traces.nodes import Node
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces import otlp_scores, summaries
from evalshelf.services.traces.lookup import load_bare_trees, load_trees
from evalshelf.store import replays, spans
from evalshelf.store.database import Database
from evalshelf.store.spans import ContentValues, OriginValues, SpanValues


class Received(NamedTuple):
    # In the request's encoding.
    reply: bytes
    signal: str
    accepted: int
    rejected: int


Receive = Callable[[Database, Caller, bytes, Encoding], Coroutine[Any, Any, Received]]


@dataclass
class _Export:
    """One export request, read and ready to store."""

    dataset_id: int
    rejected: list[str] = field(default_factory=list)
    nodes: dict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    spans: list[SpanValues] = field(default_factory=list)
    origins: dict[int, OriginValues] = field(default_factory=dict)
    content: list[ContentValues] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    # The traces that say they are replays.
    replays: set[str] = field(default_factory=set)
    # Why scores or trials were left out.
    refusals: list[str] = field(default_factory=list)

    def report(self, read: Callable[..., Report | None], *source: Any) -> None:
        try:
            if found := read(*source):
                self.reports.append(found)
                if found.trace_id and found.score and found.score.is_replay:
                    self.replays.add(found.trace_id)
        except ValueError as error:
            self.refusals.append(str(error))

    def add_span(self, span: RawSpan) -> None:
        origin = self.origins.get(id(span.origin)) or self.origins.setdefault(
            id(span.origin),
            OriginValues(self.dataset_id, digest(span.origin), span.origin.resource, span.origin.scope),
        )
        node = to_node(span)
        self.nodes[span.trace_id].append(node)
        self.spans.append(
            SpanValues(
                span.trace_id, origin.digest, span.attributes, span.events, span.is_ok, span.kind, node
            )
        )
        if evaluations.says_replay(span.attributes, span.origin):
            self.replays.add(span.trace_id)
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
                ContentValues(
                    dataset_id=self.dataset_id,
                    trace_id=record.trace_id,
                    span_id=record.span_id,
                    digest=digest(event),
                    name=event.name,
                    created_at=event.time,
                    position=len(self.content),
                    attributes=event.attributes,
                )
            )


async def receive_spans(db: Database, caller: Caller, body: bytes, encoding: Encoding) -> Received:
    caller.require("traces:write")

    def read() -> _Export:
        batch = (from_json if encoding == "application/json" else from_protobuf).read_spans(body)
        export = _Export(caller.dataset_id, batch.rejected)
        for span in {(span.trace_id, span.span_id): span for span in reversed(batch.items)}.values():
            export.add_span(span)
        return export

    export = await asyncio.to_thread(read)
    await _store(db, caller, export)
    reply = replies.for_spans(export.rejected, export.refusals, encoding)
    return Received(reply, "traces", len(export.spans), len(export.rejected))


async def receive_logs(db: Database, caller: Caller, body: bytes, encoding: Encoding) -> Received:
    """Records that are neither scores nor GenAI content are accepted and dropped."""
    caller.require("logs:write")

    def read() -> tuple[_Export, int]:
        batch = (from_json if encoding == "application/json" else from_protobuf).read_logs(body)
        export = _Export(caller.dataset_id, batch.rejected)
        for record in batch.items:
            export.add_record(record)
        return export, len(batch.items) + len(batch.rejected)

    export, sent = await asyncio.to_thread(read)
    await _store(db, caller, export)
    rejected = export.rejected + export.refusals
    return Received(replies.for_logs(rejected, encoding), "logs", max(0, sent - len(rejected)), len(rejected))


async def receive_metrics(_: Database, __: Caller, body: bytes, encoding: Encoding) -> Received:
    """None are kept. Many SDKs send them unasked, and would log every refusal."""
    count = metrics.points_in_json if encoding == "application/json" else metrics.points_in_protobuf
    points = await asyncio.to_thread(count, body)
    return Received(replies.for_metrics(points, encoding), "metrics", 0, points)


async def _store(db: Database, caller: Caller, export: _Export) -> None:
    grown = {*export.nodes, *(row.trace_id for row in export.content)}
    if not grown and not export.reports:
        return
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        await replays.mark(tx, caller.dataset_id, export.replays, writer.now)
        await spans.add_content(tx, export.content)
        changed = await load_trees(tx, caller.dataset_id, grown, export.nodes)
        await spans.add(tx, caller.dataset_id, export.spans, list(export.origins.values()))
        await otlp_scores.attach_waiting(writer, export.nodes)
        await summaries.put(writer, changed, writer.now)
        reports = await otlp_scores.on_their_responses(writer, export.reports)
        scored = {report.trace_id for report in reports if report.trace_id}
        trees = changed | await load_bare_trees(tx, caller.dataset_id, scored - grown)
        export.refusals += await otlp_scores.record(writer, reports, trees)
