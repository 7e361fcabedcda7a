"""Counts the data points of a metrics request, which is all that its answer needs."""

from typing import Any

from evalshelf.contracts.errors import BadData
from evalshelf.contracts.validation import any_json
from evalshelf.formats.otlp.wire import Malformed, Wire

# With their numbers in protobuf.
_KINDS = {"gauge": 5, "sum": 7, "histogram": 9, "exponentialHistogram": 10, "summary": 11}


def points_in_protobuf(body: bytes) -> int:
    try:
        return Wire(body).count((0, len(body)), ((1,), (2,), (2,), _KINDS.values(), (1,)))
    except Malformed:
        raise BadData("The body is not an OTLP ExportMetricsServiceRequest in protobuf.") from None


def points_in_json(body: bytes) -> int:
    try:
        found: list[Any] = [any_json(body.decode("utf-8-sig"))]
        for key in ("resourceMetrics", "scopeMetrics", "metrics"):
            found = [item for group in found for item in group.get(key) or ()]
        return sum(
            len((metric.get(kind) or {}).get("dataPoints") or ()) for metric in found for kind in _KINDS
        )
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise BadData(
            "The body is not an OTLP request: it must be an object with 'resourceMetrics'."
        ) from None
