"""Stores OTLP spans and log records. When a call returns, they are on disk."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, NamedTuple

from evalshelf.formats.conventions import to_node
from evalshelf.formats.conventions.events import is_content
from evalshelf.formats.otlp import evaluations, from_json, from_protobuf, metrics, replies
from evalshelf.formats.otlp.evaluations import Report
from evalshelf.formats.otlp.model import RawLog, RawSpan, Tally
from evalshelf.formats.otlp.replies import Encoding
from evalshelf.rules.common.access import Caller
from evalshelf.rules.sets.revisions import digest
from evalshelf.rules.traces.nodes import Node
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces import large, otlp_scores, summaries
from evalshelf.services.traces.lookup import load_bare_trees, load_trees
from evalshelf.store import contents, passages, replays, spans
from evalshelf.store.contents import NewContent
from evalshelf.store.database import Database
from evalshelf.store.passages import Packer
from evalshelf.store.spans import NewSpans, OriginValues


class Received(NamedTuple):
    # In the request's encoding.
    reply: bytes
    signal: str
    accepted: int
    rejected: int


Receive = Callable[[Database, Caller, bytes, Encoding], Coroutine[Any, Any, Received]]
_READERS = {"application/json": from_json, "application/x-protobuf": from_protobuf}


class _Export:
    """One export request, read and ready to store."""

    def __init__(self, dataset_id: int, now: int) -> None:
        self.dataset_id, self.now, self.tally, self.packer = dataset_id, now, Tally(), Packer()
        self.spans, self.content = NewSpans(dataset_id, self.packer), NewContent(dataset_id, self.packer)
        # By trace and span.
        self.nodes: dict[str, dict[str, Node]] = defaultdict(dict)
        self.origins: list[OriginValues] = []
        self.reports: list[Report] = []
        # The traces that say they are replays.
        self.replays: set[str] = set()
        # Why scores or trials were left out.
        self.refusals: list[str] = []

    def report(self, read: Callable[..., Report | None], *source: Any) -> None:
        try:
            if found := read(*source):
                self.reports.append(found)
                if found.trace_id and found.score and found.score.is_replay:
                    self.replays.add(found.trace_id)
        except ValueError as error:
            self.refusals.append(str(error))

    def add_spans(self, given: Iterable[RawSpan]) -> None:
        """Of two with the same ids, the first stands."""
        origin, shared = None, ""
        for span in given:
            if span.span_id in (known := self.nodes[span.trace_id]):
                continue
            if span.origin is not origin:
                origin, shared = span.origin, digest(span.origin)
                self.origins.append(OriginValues(self.dataset_id, shared, *origin))
            node = known[span.span_id] = to_node(span)
            self.spans.add(span.trace_id, shared, span.attributes, span.events, span.is_ok, span.kind, node)
            if evaluations.says_replay(span.attributes, origin):
                self.replays.add(span.trace_id)
                self.report(evaluations.read_trial, span)
            for event in filter(evaluations.is_score, span.events) if span.events else ():
                # It costs what a record does.
                self.tally.count_items(1)
                record = RawLog(
                    span.trace_id, span.span_id, event._replace(time=event.time or span.end), origin
                )
                self.report(evaluations.read_score, record, span.attributes)

    def add_records(self, given: Iterable[RawLog]) -> None:
        for record in given:
            event = record.event
            if evaluations.is_score(event):
                self.report(evaluations.read_score, record)
            elif record.trace_id and record.span_id and is_content(event):
                key = record.trace_id, record.span_id
                self.content.add(key, digest(event), event.name, event.time or self.now, event.attributes)


async def receive_spans(db: Database, caller: Caller, body: bytes, encoding: Encoding) -> Received:
    caller.require("traces:write")
    export, reader = _Export(caller.dataset_id, db.now()), _READERS[encoding]
    await asyncio.to_thread(export.add_spans, reader.read_spans(body, export.tally))
    await _store(db, caller, export)
    reply = replies.for_spans(export.tally.rejected, export.refusals, encoding)
    return Received(reply, "traces", len(export.spans.rows), len(export.tally.rejected))


async def receive_logs(db: Database, caller: Caller, body: bytes, encoding: Encoding) -> Received:
    """Records that are neither scores nor GenAI content are accepted and dropped."""
    caller.require("logs:write")
    export, reader = _Export(caller.dataset_id, db.now()), _READERS[encoding]
    await asyncio.to_thread(export.add_records, reader.read_logs(body, export.tally))
    await _store(db, caller, export)
    rejected = export.tally.rejected + export.refusals
    accepted = max(0, export.tally.items - len(rejected))
    return Received(replies.for_logs(rejected, encoding), "logs", accepted, len(rejected))


async def receive_metrics(_: Database, __: Caller, body: bytes, encoding: Encoding) -> Received:
    """None are kept. Many SDKs send them unasked, and would log every refusal."""
    count = metrics.points_in_json if encoding == "application/json" else metrics.points_in_protobuf
    points = await asyncio.to_thread(count, body)
    return Received(replies.for_metrics(points, encoding), "metrics", 0, points)


async def _store(db: Database, caller: Caller, export: _Export) -> None:
    grown = {*export.nodes, *export.content.trace_ids}
    if not grown and not export.reports:
        return
    async with RunWriter.open(db, caller) as writer:
        tx, dataset_id = writer.tx, caller.dataset_id
        await replays.mark(tx, dataset_id, export.replays, writer.now)
        await passages.add(tx, dataset_id, export.packer)
        await contents.add(tx, export.content)
        grown -= await large.put_off(writer, grown, export.nodes)
        changed = await load_trees(tx, dataset_id, grown, export.nodes)
        await spans.add(tx, export.spans, export.origins)
        await otlp_scores.attach_waiting(writer, export.nodes)
        await summaries.put(writer, changed, writer.now)
        reports = await otlp_scores.on_their_responses(writer, export.reports)
        scored = {report.trace_id for report in reports if report.trace_id}
        trees = changed | await load_bare_trees(tx, dataset_id, scored - grown)
        export.refusals += await otlp_scores.record(writer, reports, trees)
