"""Counts a binary request's spans or records unparsed: two bytes each can parse into gigabytes."""

from collections.abc import Iterator
from contextlib import suppress

from evalshelf.contracts import limits
from evalshelf.contracts.errors import TooLarge

# The field that leads down at each level: resources, scopes, and then spans or records.
_PATH = (1, 2, 2)


def check_size(body: bytes) -> None:
    # What this cannot walk is left to the parser, and to the count that follows it.
    with suppress(IndexError, ValueError):
        counts = [0] * len(_PATH)
        for level in _levels(body, 0, len(body), 0):
            counts[level] += 1
            if counts[level] > limits.OTLP_ITEMS:
                raise TooLarge(limits.TOO_MANY_ITEMS)


def _levels(body: bytes, at: int, end: int, level: int) -> Iterator[int]:
    while at < end:
        tag, at = _varint(body, at)
        if tag & 7 != 2:
            raise ValueError("these levels hold only messages and text")
        size, at = _varint(body, at)
        if tag >> 3 == _PATH[level]:
            yield level
            if level + 1 < len(_PATH):
                yield from _levels(body, at, at + size, level + 1)
        at += size


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = 0
    for n in range(5):
        value |= (body[at + n] & 127) << 7 * n
        if body[at + n] < 128:
            return value, at + n + 1
    raise ValueError("a length is too long")
