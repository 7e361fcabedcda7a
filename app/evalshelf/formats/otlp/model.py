"""Spans and log records, however they were encoded."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import add
from typing import Any, NamedTuple

import msgspec

from evalshelf.contracts import limits
from evalshelf.contracts.errors import TooLarge
from evalshelf.rules.common.windows import END_OF_TIME

Attributes = dict[str, Any]
# How many there are of each kind in `OTLP_PARTS`.
Parts = list[int]
EVENTS, ATTRIBUTES, LIST_ITEMS = range(len(limits.OTLP_PARTS))
# So many parts are within every limit.
FEW_PARTS = min(most for most, _ in limits.OTLP_PARTS.values())
# How many attributes the SDK left off a span, kept as an attribute under OpenTelemetry's name for that.
DROPPED = "otel.dropped_attributes_count"
_HEX = re.compile("[0-9a-f]*")


class Origin(NamedTuple):
    """What the spans or records of one instrumentation scope share."""

    resource: Attributes
    scope: Attributes


class Event(NamedTuple):
    name: str
    time: int
    attributes: Attributes


class RawSpan(msgspec.Struct, gc=False):
    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start: int
    end: int
    error: str | None
    attributes: Attributes
    events: list[Event]
    origin: Origin
    # Whether its status was set to OK, and its kind by OTLP's number. Only filters look at these.
    is_ok: bool | None = None
    kind: int | None = None


@dataclass(slots=True)
class RawLog:
    trace_id: str | None
    span_id: str | None
    event: Event
    origin: Origin


@dataclass(slots=True)
class Tally:
    """Holds a request to its limits while it is read."""

    # One reason for each span or record that was left out.
    rejected: list[str] = field(default_factory=list)
    items: int = 0
    parts: Parts = field(default_factory=lambda: [0, 0, 0])

    def count_items(self, more: int) -> None:
        self.items += more
        if self.items > limits.OTLP_ITEMS:
            raise TooLarge(limits.TOO_MANY_ITEMS)

    def count_parts(self, more: Parts) -> None:
        totals = self.parts = list(map(add, self.parts, more))
        if sum(totals) > FEW_PARTS:
            for total, (kind, (_, most)) in zip(totals, limits.OTLP_PARTS.items(), strict=True):
                if total > most:
                    raise TooLarge(f"A request holds more than the limit of {most:,} {kind}.")

    @contextmanager
    def shared(self) -> Iterator[Parts]:
        """Around the reading of a resource or a scope, without which its spans cannot be stored."""
        parts = [0, 0, 0]
        try:
            yield parts
        except TooManyParts as error:
            raise TooLarge(f"A resource or scope cannot be stored: {error}.") from None
        self.count_parts(parts)


class TooManyParts(ValueError):
    pass


def check_parts(parts: Parts) -> None:
    """Of one span, record, resource or scope."""
    for count, (kind, (most, _)) in zip(parts, limits.OTLP_PARTS.items(), strict=True):
        if count > most:
            raise TooManyParts(f"it has more than the limit of {most:,} {kind}")


def finite(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)


def optional_id(text: str, digits: int, what: str) -> str | None:
    """OTLP writes 'no id' as nothing or as zeros."""
    if not text.strip("0"):
        return None
    if len(text) != digits or not _HEX.fullmatch(text):
        raise ValueError(f"the {what} is not {digits} hex digits")
    return text


def required_id(text: str, digits: int, what: str) -> str:
    if (found := optional_id(text, digits, what)) is None:
        raise ValueError(f"the {what} is missing")
    return found


def instant(unix_nano: int) -> int:
    if not 0 <= unix_nano <= END_OF_TIME:
        raise ValueError("a time is out of range")
    return unix_nano


def log_event(name: str, time: int, attributes: Attributes, body: Any) -> Event:
    """Older instrumentation names the event in an attribute, and keeps its fields in the body."""
    fields = {**body, **attributes} if isinstance(body, dict) else attributes
    return Event(name or str(attributes.get("event.name") or ""), instant(time), fields)
