"""Reads OTLP requests in JSON. Protobuf's own JSON parser would take the hex ids for base64."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData
from evalshelf.contracts.validation import check_size, clean
from evalshelf.formats.otlp import model
from evalshelf.formats.otlp.model import Attributes, Batch, Event, Origin, RawLog, RawSpan

T = TypeVar("T")
Json = dict[str, Any]
# What reading a value of the wrong JSON type raises.
_MALFORMED = (AttributeError, TypeError, ValueError, OverflowError)
# An attribute's value stands ten levels down in a request, and each nested value adds three.
_NESTED_VALUES = (limits.JSON_DEPTH - 10) // 3
_KINDS = {spelt: number for name, number in Span.SpanKind.items() for spelt in (name, str(number)) if number}


def read_spans(body: bytes) -> Batch[RawSpan]:
    return _read(body, ("resourceSpans", "scopeSpans", "spans"), _span)


def read_logs(body: bytes) -> Batch[RawLog]:
    return _read(body, ("resourceLogs", "scopeLogs", "logRecords"), _log)


def _read(body: bytes, keys: tuple[str, str, str], read_item: Callable[[Json, Origin], T]) -> Batch[T]:
    batch: Batch[T] = Batch()
    try:
        check_size(text := body.decode(json.detect_encoding(body), "surrogatepass"))
        for group in _list(json.loads(text), keys[0]):
            resource = _attributes(group.get("resource") or {})
            for scoped in _list(group, keys[1]):
                origin = Origin(resource, _attributes(scoped.get("scope") or {}))
                for item in batch.counted(_list(scoped, keys[2])):
                    try:
                        batch.items.append(read_item(item, origin))
                    except ValueError as error:
                        batch.rejected.append(clean(str(error)))
                    except _MALFORMED:
                        batch.rejected.append("a field has the wrong type")
    except RecursionError:
        raise BadData(f"The body {limits.TOO_DEEP}.") from None
    except json.JSONDecodeError as error:
        raise BadData(f"The body is not JSON: {error}.") from None
    except _MALFORMED:
        raise BadData(f"The body is not an OTLP request: it must be an object with '{keys[0]}'.") from None
    return batch


def _span(span: Json, origin: Origin) -> RawSpan:
    status = span.get("status") or {}
    failed = status.get("code") in (2, "2", "STATUS_CODE_ERROR")
    return RawSpan(
        model.required_id(_text(span, "traceId").lower(), 32, "trace id"),
        model.required_id(_text(span, "spanId").lower(), 16, "span id"),
        model.optional_id(_text(span, "parentSpanId").lower(), 16, "parent span id"),
        _text(span, "name"),
        _time(span, "startTimeUnixNano"),
        _time(span, "endTimeUnixNano"),
        (_text(status, "message") or "error") if failed else None,
        _attributes(span),
        [Event(_text(e, "name"), _time(e, "timeUnixNano"), _attributes(e)) for e in _list(span, "events")],
        origin,
        status.get("code") in (1, "1", "STATUS_CODE_OK") or None,
        _KINDS.get(str(span.get("kind"))),
    )


def _log(record: Json, origin: Origin) -> RawLog:
    time = _time(record, "timeUnixNano") or _time(record, "observedTimeUnixNano")
    return RawLog(
        model.optional_id(_text(record, "traceId").lower(), 32, "trace id"),
        model.optional_id(_text(record, "spanId").lower(), 16, "span id"),
        model.log_event(_text(record, "eventName"), time, _attributes(record), _value(record.get("body"), 0)),
        origin,
    )


def _list(holder: Json, key: str) -> list[Any]:
    items = holder.get(key)
    if not isinstance(items, list | None):
        raise TypeError(key)
    return items or []


def _text(holder: Json, key: str) -> str:
    return clean(holder.get(key) or "")


def _time(holder: Json, key: str) -> int:
    return model.instant(int(holder.get(key) or 0))


def _attributes(holder: Json, key: str = "attributes", depth: int = 0) -> Attributes:
    return {_text(pair, "key"): _value(pair.get("value"), depth) for pair in _list(holder, key)}


def _value(value: Json | None, depth: int) -> Any:
    if depth > _NESTED_VALUES:
        raise RecursionError
    for kind, content in (value or {}).items():
        match kind if content is not None else None:
            case "stringValue" | "bytesValue":
                return clean(content)
            case "intValue":
                return int(content)
            case "doubleValue":
                return model.finite(float(content))
            case "boolValue":
                return content is True or content == "true"
            case "arrayValue":
                return [_value(item, depth + 1) for item in _list(content, "values")]
            case "kvlistValue":
                return _attributes(content, "values", depth + 1)
    return None
