"""Spans and log records, however they were encoded."""

import math
import re
from collections.abc import Sized
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from evalshelf.contracts import limits
from evalshelf.contracts.errors import TooLarge
from evalshelf.rules.common.windows import END_OF_TIME

Attributes = dict[str, Any]
T = TypeVar("T")
S = TypeVar("S", bound=Sized)
_HEX = re.compile("[0-9a-f]*")


class Origin(NamedTuple):
    """What the spans or records of one instrumentation scope share."""

    resource: Attributes
    scope: Attributes


class Event(NamedTuple):
    name: str
    time: int
    attributes: Attributes


@dataclass(slots=True)
class RawSpan:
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


@dataclass
class Batch(Generic[T]):
    items: list[T] = field(default_factory=list)
    # One reason for each item that was left out.
    rejected: list[str] = field(default_factory=list)

    def counted(self, more: S) -> S:
        if len(self.items) + len(self.rejected) + len(more) > limits.OTLP_ITEMS:
            raise TooLarge(limits.TOO_MANY_ITEMS)
        return more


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
