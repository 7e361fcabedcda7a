"""Reads binary OTLP requests field by field, which is five times faster than `MessageToDict`."""

import base64
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from evalshelf.contracts.errors import BadData
from evalshelf.contracts.validation import clean
from evalshelf.formats.otlp import model, wire
from evalshelf.formats.otlp.model import Attributes, Batch, Event, Origin, RawLog, RawSpan

M = TypeVar("M", bound=Message)


def read_spans(body: bytes) -> Batch[RawSpan]:
    batch: Batch[RawSpan] = Batch()
    for group in _parse(ExportTraceServiceRequest, body).resource_spans:
        resource = _attributes(group.resource.attributes)
        for scoped in group.scope_spans:
            origin = Origin(resource, _attributes(scoped.scope.attributes))
            for span in batch.counted(scoped.spans):
                try:
                    batch.items.append(_span(span, origin))
                except ValueError as error:
                    batch.rejected.append(str(error))
    return batch


def read_logs(body: bytes) -> Batch[RawLog]:
    batch: Batch[RawLog] = Batch()
    for group in _parse(ExportLogsServiceRequest, body).resource_logs:
        resource = _attributes(group.resource.attributes)
        for scoped in group.scope_logs:
            origin = Origin(resource, _attributes(scoped.scope.attributes))
            for record in batch.counted(scoped.log_records):
                try:
                    time = record.time_unix_nano or record.observed_time_unix_nano
                    fields = _attributes(record.attributes)
                    event = model.log_event(clean(record.event_name), time, fields, _value(record.body))
                    trace_id = model.optional_id(record.trace_id.hex(), 32, "trace id")
                    span_id = model.optional_id(record.span_id.hex(), 16, "span id")
                    batch.items.append(RawLog(trace_id, span_id, event, origin))
                except ValueError as error:
                    batch.rejected.append(str(error))
    return batch


def _span(span: Span, origin: Origin) -> RawSpan:
    status = span.status
    return RawSpan(
        model.required_id(span.trace_id.hex(), 32, "trace id"),
        model.required_id(span.span_id.hex(), 16, "span id"),
        model.optional_id(span.parent_span_id.hex(), 16, "parent span id"),
        clean(span.name),
        model.instant(span.start_time_unix_nano),
        model.instant(span.end_time_unix_nano),
        (clean(status.message) or "error") if status.code == Status.STATUS_CODE_ERROR else None,
        _attributes(span.attributes),
        [
            Event(clean(e.name), model.instant(e.time_unix_nano), _attributes(e.attributes))
            for e in span.events
        ],
        origin,
        status.code == Status.STATUS_CODE_OK or None,
        span.kind or None,
    )


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    found = {}
    for pair in pairs:
        # Protobuf has checked that text is UTF-8, so only a NUL is left to clean.
        key, text = pair.key, pair.value.string_value
        found[clean(key) if "\x00" in key else key] = (
            text if text and "\x00" not in text else _value(pair.value)
        )
    return found


def _value(value: AnyValue) -> Any:
    if text := value.string_value:
        return clean(text)
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "double_value":
            return model.finite(value.double_value)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
    return getattr(value, kind) if kind else None


def _parse(request: type[M], body: bytes) -> M:
    wire.check_size(body)
    try:
        return request.FromString(body)
    except DecodeError:
        pass
    # A value cut in the middle of a character is not UTF-8, and protobuf refuses the whole batch for it.
    try:
        lenient = _with_bytes_for_text(request.DESCRIPTOR).FromString(body)
        _repair_text(lenient, request.DESCRIPTOR)
        return request.FromString(lenient.SerializeToString())
    except DecodeError:
        raise BadData(f"The body is not an OTLP {request.DESCRIPTOR.name} in protobuf.") from None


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
