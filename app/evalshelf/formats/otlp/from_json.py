"""Reads OTLP requests in JSON. Protobuf's own JSON parser would take the hex ids for base64."""

import json
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData
from evalshelf.contracts.validation import check_size, clean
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

T = TypeVar("T")
Json = dict[str, Any]
# What reading a value of the wrong JSON type raises.
_MALFORMED = (AttributeError, TypeError, ValueError, OverflowError)
# An attribute's value stands ten levels down in a request, and each nested value adds three.
_NESTED_VALUES = (limits.JSON_DEPTH - 10) // 3
_KINDS = {spelt: number for name, number in Span.SpanKind.items() for spelt in (name, str(number)) if number}


def read_spans(body: bytes, tally: Tally) -> Iterator[RawSpan]:
    return _read(body, tally, ("resourceSpans", "scopeSpans", "spans"), _span)


def read_logs(body: bytes, tally: Tally) -> Iterator[RawLog]:
    return _read(body, tally, ("resourceLogs", "scopeLogs", "logRecords"), _log)


def _read(
    body: bytes, tally: Tally, keys: tuple[str, str, str], read: Callable[[Json, Origin, Parts], T]
) -> Iterator[T]:
    def shared(holder: Json | None) -> Attributes:
        with tally.shared() as parts:
            return _attributes(holder or {}, parts)

    try:
        check_size(text := body.decode(json.detect_encoding(body), "surrogatepass"))
        for group in _list(json.loads(text), keys[0]):
            resource = shared(group.get("resource"))
            for scoped in _list(group, keys[1]):
                origin, items = Origin(resource, shared(scoped.get("scope"))), _list(scoped, keys[2])
                tally.count_items(len(items))
                for given in items:
                    parts = [0, 0, 0]
                    try:
                        item = read(given, origin, parts)
                    except ValueError as error:
                        tally.rejected.append(clean(str(error)))
                    except _MALFORMED:
                        tally.rejected.append("a field has the wrong type")
                    else:
                        yield item
                    tally.count_parts(parts)
    except RecursionError:
        raise BadData(f"The body {limits.TOO_DEEP}.") from None
    except json.JSONDecodeError as error:
        raise BadData(f"The body is not JSON: {error}.") from None
    except _MALFORMED:
        raise BadData(
            f"The body is not an OTLP request: it must be an object with '{keys[0]}', whose resources and"
            " scopes have fields of the right types."
        ) from None


def _span(span: Json, origin: Origin, parts: Parts) -> RawSpan:
    events = _counted(span, "events", parts, EVENTS)
    _counted(span, "links", parts, EVENTS)
    status = span.get("status") or {}
    failed = status.get("code") in (2, "2", "STATUS_CODE_ERROR")
    attributes = _attributes(span, parts)
    if dropped := int(span.get("droppedAttributesCount") or 0):
        attributes[model.DROPPED] = dropped
    return RawSpan(
        model.required_id(_text(span, "traceId").lower(), 32, "trace id"),
        model.required_id(_text(span, "spanId").lower(), 16, "span id"),
        model.optional_id(_text(span, "parentSpanId").lower(), 16, "parent span id"),
        _text(span, "name"),
        _time(span, "startTimeUnixNano"),
        _time(span, "endTimeUnixNano"),
        (_text(status, "message") or "error") if failed else None,
        attributes,
        [Event(_text(e, "name"), _time(e, "timeUnixNano"), _attributes(e, parts)) for e in events],
        origin,
        status.get("code") in (1, "1", "STATUS_CODE_OK") or None,
        _KINDS.get(str(span.get("kind"))),
    )


def _log(record: Json, origin: Origin, parts: Parts) -> RawLog:
    time = _time(record, "timeUnixNano") or _time(record, "observedTimeUnixNano")
    return RawLog(
        model.optional_id(_text(record, "traceId").lower(), 32, "trace id"),
        model.optional_id(_text(record, "spanId").lower(), 16, "span id"),
        model.log_event(
            _text(record, "eventName"), time, _attributes(record, parts), _value(record.get("body"), parts, 0)
        ),
        origin,
    )


def _list(holder: Json, key: str) -> list[Any]:
    items = holder.get(key)
    if not isinstance(items, list | None):
        raise TypeError(key)
    return items or []


def _counted(holder: Json, key: str, parts: Parts, kind: int) -> list[Any]:
    parts[kind] += len(items := _list(holder, key))
    if parts[kind] > FEW_PARTS:
        model.check_parts(parts)
    return items


def _text(holder: Json, key: str) -> str:
    return clean(holder.get(key) or "")


def _time(holder: Json, key: str) -> int:
    return model.instant(int(holder.get(key) or 0))


def _attributes(holder: Json, parts: Parts, key: str = "attributes", depth: int = 0) -> Attributes:
    pairs = _counted(holder, key, parts, ATTRIBUTES)
    return {_text(pair, "key"): _value(pair.get("value"), parts, depth) for pair in pairs}


def _value(value: Json | None, parts: Parts, depth: int) -> Any:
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
                return [
                    _value(item, parts, depth + 1) for item in _counted(content, "values", parts, LIST_ITEMS)
                ]
            case "kvlistValue":
                return _attributes(content, parts, "values", depth + 1)
    return None
