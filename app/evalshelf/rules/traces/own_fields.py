"""The fields of a span that are no attributes, as filters name them."""

import re
from typing import Any

from evalshelf.rules.common.windows import SECOND
from evalshelf.rules.traces.nodes import Node

_UNITS = {
    unit: length
    for units, length in {
        "ns": 1,
        "us µs": 10**3,
        "ms millisecond milliseconds": 10**6,
        "s sec secs second seconds": SECOND,
        "m min mins minute minutes": 60 * SECOND,
        "h hour hours": 3600 * SECOND,
    }.items()
    for unit in units.split()
}
_LENGTH = re.compile(rf"([0-9]{{1,12}}(?:\.[0-9]+)?) ?({'|'.join(_UNITS)})")
# By OTLP's numbers.
_STATUSES = ("unset", "ok", "error")
_KINDS = ("unspecified", "internal", "server", "client", "producer", "consumer")


class Nanoseconds(int):
    def beside(self, value: Any) -> tuple[Any, Any]:
        """Itself and a filter's value, as they compare. That may also be `500ms` or `2s`."""
        length = _LENGTH.fullmatch(value.strip().lower()) if isinstance(value, str) else None
        return self, round(float(length[1]) * _UNITS[length[2]]) if length else value


class Hex(str):
    def beside(self, value: Any) -> tuple[Any, Any]:
        return self, str(value).strip().lower()


class Word(str):
    """One of an OTLP enumeration."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, words: tuple[str, ...], number: int) -> "Word":
        word = cls(words[number if 0 <= number < len(words) else 0])
        word.words = words
        return word

    def beside(self, value: Any) -> tuple[Any, Any]:
        """As numbers. A filter may say `error`, `Error`, `STATUS_CODE_ERROR` or 2."""
        text = str(value).strip().lower().rpartition("_")[2]
        numbers = {"unset": 0, "unspecified": 0} | {word: n for n, word in enumerate(self.words)}
        return numbers[self], numbers.get(text, text)


def of_span(trace_id: str, node: Node, is_ok: bool | None, kind: int | None) -> dict[str, Any]:
    duration = node.end - node.start
    named = {
        ("trace_id",): Hex(trace_id),
        ("span_id",): Hex(node.span_id),
        ("parent_span_id",): node.parent_id and Hex(node.parent_id),
        ("is_root",): node.parent_id is None,
        ("name", "span_name"): node.name,
        ("kind", "span_kind"): Word.of(_KINDS, kind or 0),
        ("status.code", "status_code", "status"): Word.of(_STATUSES, 2 if node.error else int(bool(is_ok))),
        ("status.message", "status_message"): node.error,
        ("duration", "duration_nano"): Nanoseconds(duration),
        ("duration_ms",): duration / 1e6,
        ("start_time_unix_nano",): node.start,
        ("end_time_unix_nano",): node.end,
    }
    return {name: value for names, value in named.items() for name in names}
