"""Walks a binary request unparsed, to split and to count it: two bytes each can parse into gigabytes."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.errors import TooLarge
from evalshelf.formats.otlp.model import ATTRIBUTES, EVENTS, LIST_ITEMS

# Where a field's content begins and ends.
Stretch = tuple[int, int]
_FIXED_SIZES = {1: 8, 5: 4}
_KINDS = {"Event": EVENTS, "Link": EVENTS, "AnyValue": LIST_ITEMS}
_ENOUGH = max(most for most, _ in limits.OTLP_PARTS.values())
# More than any request within the other limits has.
_FIELDS = 3 * sum(most for _, most in limits.OTLP_PARTS.values()) // 2
_DEPTH = 100


class Malformed(Exception):
    """It is not protobuf."""


class Wire:
    def __init__(self, body: bytes) -> None:
        self.body, self.whole, self._seen = body, (0, len(body)), 0

    def fields(self, stretch: Stretch, most: int) -> Iterator[tuple[int, Stretch]]:
        """The numbers and contents of those that hold a message or text. It ends after `most` of any kind."""
        body, (at, end) = self.body, stretch
        seen = 0
        try:
            while at < end and seen <= most:
                seen += 1
                tag, at = (body[at], at + 1) if body[at] < 128 else _varint(body, at)
                if (kind := tag & 7) in (0, 2):
                    size, at = (body[at], at + 1) if body[at] < 128 else _varint(body, at)
                    if kind == 2 and (at := at + size) <= end:
                        yield tag >> 3, (at - size, at)
                else:
                    at += _FIXED_SIZES[kind]
        except (IndexError, KeyError):
            raise Malformed from None
        self._seen += seen
        if seen > most or self._seen > _FIELDS:
            raise TooLarge(limits.TOO_MANY_ITEMS)
        if at > end:
            raise Malformed

    def group(self, stretch: Stretch) -> tuple[Stretch, list[Stretch]]:
        """A resource and its scopes, or a scope and its spans or records."""
        head, members = (0, 0), []
        for number, inner in self.fields(stretch, limits.OTLP_ITEMS + 2):
            if number == 1:
                head = inner
            elif number == 2:
                members.append(inner)
        return head, members

    def count(self, stretch: Stretch, path: Sequence[Collection[int]]) -> int:
        """The messages at the end of this path of field numbers."""
        found = (inner for number, inner in self.fields(stretch, limits.OTLP_ITEMS + 2) if number in path[0])
        return sum(self.count(inner, path[1:]) if path[1:] else 1 for inner in found)

    def count_parts(self, stretch: Stretch, descriptor: Any, parts: list[int], depth: int = 0) -> None:
        """Adds what parsing this message would make. It stops once that is too much by any measure."""
        if depth > _DEPTH:
            raise Malformed
        declared = _declared(descriptor)
        for number, inner in self.fields(stretch, 2 * _ENOUGH):
            kind, message = declared.get(number, (None, None))
            if kind is not None:
                parts[kind] += 1
            if message and inner[1] > inner[0]:
                self.count_parts(inner, message, parts, depth + 1)
            if max(parts) > _ENOUGH:
                return


@cache
def _declared(descriptor: Any) -> dict[int, tuple[int | None, Any]]:
    """For each field what it counts as, if it repeats, and its own descriptor."""
    return {
        field.number: (
            _KINDS.get(field.message_type and field.message_type.name, ATTRIBUTES)
            if field.default_value == []
            else None,
            field.message_type,
        )
        for field in descriptor.fields
    }


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = 0
    for n in range(10):
        value |= (body[at + n] & 127) << 7 * n
        if body[at + n] < 128:
            return value, at + n + 1
    raise Malformed
