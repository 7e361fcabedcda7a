"""Gives each trial a trace of its own, if the agent uses the OpenTelemetry SDK, and reads its tools."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from evalshelf.client.marking import Marker
from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.traces import REPLAY_ATTRIBUTE
from evalshelf.contracts.validation import clean
from evalshelf.formats.conventions import to_node
from evalshelf.formats.otlp.model import Event, Origin, RawSpan
from evalshelf.rules.common.calls import fullest, names_of
from evalshelf.rules.costs.usage import of_trial
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.traces.span_tree import SpanTree
from evalshelf.rules.traces.usage import calls_in


@dataclass
class TrialTrace:
    trace_id: str | None = None
    # The SDK's finished spans.
    spans: list[Any] = field(default_factory=list)
    _read: int = 0

    def tools(self) -> list[str] | None:
        """None if the agent made no spans, which says nothing of its tools."""
        return names_of(_calls_in(self.spans)) if len(self.spans) > 1 else None

    def calls_of_turn(self) -> list[ToolCall] | None:
        """Those in the spans that have ended since it was last asked."""
        new = self.spans[self._read :]
        self._read += len(new)
        return _calls_in(new) if new else None

    def filled(self, answer: Answer) -> Answer:
        """With the calls and the usage of the turn's spans, where the agent reports none."""
        first = self._read
        calls = fullest(answer.calls, self.calls_of_turn())
        seen = calls_in(_tree(self.spans[first : self._read]).walk)
        usage = (
            of_trial(answer.usage, seen) if answer.usage else [replace(use, from_spans=True) for use in seen]
        )
        return Answer.of(answer.output, calls, answer.chat, usage)


class Tracing:
    def __init__(self) -> None:
        self._open: dict[int, TrialTrace] = {}
        self._provider: Any = None
        self._marker = Marker()

    @contextmanager
    def trial(self, case_id: str) -> Iterator[TrialTrace]:
        with self._marker.during_trial(), self._trace(case_id) as traced:
            yield traced

    @contextmanager
    def _trace(self, case_id: str) -> Iterator[TrialTrace]:
        traced = TrialTrace()
        if not self._attach():
            yield traced
            return
        empty = sys.modules["opentelemetry.context"].Context()
        tracer = self._provider.get_tracer("evalshelf")
        span = tracer.start_span(f"trial {case_id}", context=empty, attributes={REPLAY_ATTRIBUTE: True})
        number = span.get_span_context().trace_id
        if span.is_recording():
            traced.trace_id, self._open[number] = f"{number:032x}", traced
        try:
            with sys.modules["opentelemetry.trace"].use_span(span, end_on_exit=True):
                yield traced
        finally:
            self._open.pop(number, None)

    def flush(self) -> None:
        if self._provider:
            self._provider.force_flush(10_000)

    def _attach(self) -> bool:
        """Asks at every trial, since an agent may set its provider up on first use."""
        if self._provider is None and "opentelemetry.sdk.trace" in sys.modules:
            from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
            from opentelemetry.trace import get_tracer_provider

            trials = self._open

            class Collector(SpanProcessor):
                def on_end(self, span: ReadableSpan) -> None:
                    if span.context and (traced := trials.get(span.context.trace_id)):
                        traced.spans.append(span)

            if hasattr(provider := get_tracer_provider(), "add_span_processor"):
                provider.add_span_processor(Collector())
                self._provider = provider
        return self._provider is not None


def _calls_in(spans: list[Any]) -> list[ToolCall]:
    return _tree(spans).exchange().calls


def _tree(spans: list[Any]) -> SpanTree:
    return SpanTree([to_node(_raw(span)) for span in spans])


def _raw(span: Any) -> RawSpan:
    parent = f"{span.parent.span_id:016x}" if span.parent else None
    ids = f"{span.context.trace_id:032x}", f"{span.context.span_id:016x}", parent
    origin = Origin(dict(span.resource.attributes), {})
    error = None if span.status.is_ok else clean(span.status.description or "error")
    events = [Event(event.name, event.timestamp, dict(event.attributes or {})) for event in span.events]
    return RawSpan(
        *ids, span.name, span.start_time, span.end_time, error, dict(span.attributes), events, origin
    )
