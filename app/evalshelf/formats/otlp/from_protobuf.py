"""Reads binary OTLP requests field by field, which is five times faster than `MessageToDict`."""

import base64
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, TooLarge
from evalshelf.contracts.validation import clean
from evalshelf.formats.otlp import model
from evalshelf.formats.otlp.model import (
    ATTRIBUTES,
    EVENTS,
    FEW_PARTS,
    LIST_ITEMS,
    Attributes,
    Event,
    Origin,
    Parts,
    RawLog,
    RawSpan,
    Tally,
)
from evalshelf.formats.otlp.wire import Malformed, Stretch, Wire

M = TypeVar("M", bound=Message)
T = TypeVar("T")
_NO_ID = {size: bytes(size) for size in (8, 16)}
_OK, _ERROR = Status.STATUS_CODE_OK, Status.STATUS_CODE_ERROR


def read_spans(body: bytes, tally: Tally) -> Iterator[RawSpan]:
    return _read(Wire(body), tally, Span, _span, "ExportTraceServiceRequest")


def read_logs(body: bytes, tally: Tally) -> Iterator[RawLog]:
    return _read(Wire(body), tally, LogRecord, _log, "ExportLogsServiceRequest")


def _read(
    wire: Wire, tally: Tally, kind: type[M], read: Callable[[M, Origin, Parts], T], request: str
) -> Iterator[T]:
    """One at a time, so that only what is kept of them adds up."""
    may_be_over = len(wire.body) > 2 * min(most for _, most in limits.OTLP_PARTS.values())
    try:
        for origin, items in _scopes(wire, tally):
            tally.count_items(len(items))
            for stretch in items:
                parts = [0, 0, 0]
                try:
                    item = read(_parse(wire, stretch, kind, parts), origin, parts)
                except ValueError as error:
                    tally.rejected.append(str(error))
                else:
                    yield item
                if may_be_over:
                    tally.count_parts(parts)
    except (Malformed, DecodeError):
        raise BadData(f"The body is not an OTLP {request} in protobuf.") from None


def _scopes(wire: Wire, tally: Tally) -> Iterator[tuple[Origin, list[Stretch]]]:
    def shared(stretch: Stretch, kind: type[Resource | InstrumentationScope]) -> Attributes:
        with tally.shared() as parts:
            return _attributes(_parse(wire, stretch, kind, parts).attributes, parts)

    groups = 0
    for number, group in wire.fields(wire.whole, limits.OTLP_ITEMS):
        head, scopes = wire.group(group) if number == 1 else ((0, 0), [])
        if (groups := groups + len(scopes)) > limits.OTLP_ITEMS:
            raise TooLarge(limits.TOO_MANY_ITEMS)
        resource = shared(head, Resource)
        for scope, items in map(wire.group, scopes):
            yield Origin(resource, shared(scope, InstrumentationScope)), items


def _span(span: Span, origin: Origin, parts: Parts) -> RawSpan:
    code, events = span.status.code, span.events
    parts[EVENTS] += len(events) + len(span.links)
    attributes = _attributes(span.attributes, parts)
    if dropped := span.dropped_attributes_count:
        attributes[model.DROPPED] = dropped
    return RawSpan(
        _id(span.trace_id, 16, "trace id"),
        _id(span.span_id, 8, "span id"),
        _optional_id(span.parent_span_id, 8, "parent span id"),
        clean(span.name),
        model.instant(span.start_time_unix_nano),
        model.instant(span.end_time_unix_nano),
        (clean(span.status.message) or "error") if code == _ERROR else None,
        attributes,
        [_event(event, parts) for event in events] if events else [],
        origin,
        code == _OK or None,
        span.kind or None,
    )


def _event(event: Span.Event, parts: Parts) -> Event:
    return Event(clean(event.name), model.instant(event.time_unix_nano), _attributes(event.attributes, parts))


def _log(record: LogRecord, origin: Origin, parts: Parts) -> RawLog:
    time, fields = (
        record.time_unix_nano or record.observed_time_unix_nano,
        _attributes(record.attributes, parts),
    )
    event = model.log_event(clean(record.event_name), time, fields, _value(record.body, parts))
    return RawLog(
        _optional_id(record.trace_id, 16, "trace id"),
        _optional_id(record.span_id, 8, "span id"),
        event,
        origin,
    )


def _id(given: bytes, size: int, what: str) -> str:
    return (
        given.hex()
        if len(given) == size and given != _NO_ID[size]
        else model.required_id(given.hex(), 2 * size, what)
    )


def _optional_id(given: bytes, size: int, what: str) -> str | None:
    return (
        given.hex()
        if len(given) == size and given != _NO_ID[size]
        else model.optional_id(given.hex(), 2 * size, what)
    )


def _attributes(pairs: Sequence[KeyValue], parts: Parts) -> Attributes:
    parts[ATTRIBUTES] += len(pairs)
    found = {}
    for pair in pairs:
        # Protobuf has checked that text is UTF-8, so only a NUL is left to clean.
        key, value = pair.key, pair.value
        text = value.string_value
        found[clean(key) if "\x00" in key else key] = (
            text if text and "\x00" not in text else _value(value, parts)
        )
    return found


def _value(value: AnyValue, parts: Parts) -> Any:
    if number := value.int_value:
        return number
    match kind := value.WhichOneof("value"):
        case "string_value":
            return clean(value.string_value)
        case "array_value":
            parts[LIST_ITEMS] += len(items := value.array_value.values)
            return [_value(item, parts) for item in items]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values, parts)
        case "double_value":
            return model.finite(value.double_value)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
    return getattr(value, kind) if kind else None


def _parse(wire: Wire, stretch: Stretch, kind: type[M], parts: Parts) -> M:
    start, end = stretch
    # A part takes two bytes at least.
    if end - start > 2 * FEW_PARTS:
        wire.count_parts(stretch, kind.DESCRIPTOR, parts)
        model.check_parts(parts)
        # They are counted again as they are read.
        parts[:] = 0, 0, 0
    data = wire.body[start:end]
    try:
        return kind.FromString(data)
    except DecodeError:
        # A value cut in the middle of a character is not UTF-8, and protobuf refuses the whole span for it.
        lenient = _with_bytes_for_text(kind.DESCRIPTOR).FromString(data)
        _repair_text(lenient, kind.DESCRIPTOR)
        return kind.FromString(lenient.SerializeToString())


@cache
def _with_bytes_for_text(descriptor: Any) -> type[Message]:
    pool, added = descriptor_pool.DescriptorPool(), set()

    def add(file: Any) -> None:
        for dependency in file.dependencies:
            if dependency.name not in added:
                add(dependency)
        copy = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        messages = list(copy.message_type)
        for message in messages:
            messages.extend(message.nested_type)
            for field in message.field:
                if field.type == field.TYPE_STRING:
                    field.type = field.TYPE_BYTES
        pool.Add(copy)
        added.add(file.name)

    add(descriptor.file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(descriptor.full_name))


def _repair_text(message: Message, original: Any) -> None:
    for field, value in message.ListFields():
        declared = original.fields_by_name[field.name]
        if declared.message_type:
            for child in [value] if isinstance(value, Message) else value:
                _repair_text(child, declared.message_type)
        elif declared.type == declared.TYPE_STRING and isinstance(value, bytes):
            setattr(message, field.name, value.decode(errors="replace").encode())
