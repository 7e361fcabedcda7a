"""Counts a binary request's spans or records unparsed: two bytes each can parse into gigabytes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from evalshelf.contracts import limits
from evalshelf.contracts.errors import TooLarge

Path = Sequence[Collection[int]]
# The fields that lead down at each level: resources, scopes, and then spans or records.
_TO_ITEMS = ((1,), (2,), (2,))


def check_size(body: bytes) -> None:
    # What this cannot walk is left to the parser, and to the count that follows it.
    with suppress(IndexError, ValueError):
        count(body, _TO_ITEMS)


def count(body: bytes, path: Path) -> int:
    """Those at the path's end. Raises IndexError or ValueError for what is not protobuf."""
    counts = [0] * len(path)
    for level in _levels(body, 0, len(body), path, 0):
        counts[level] += 1
        if counts[level] > limits.OTLP_ITEMS:
            raise TooLarge(limits.TOO_MANY_ITEMS)
    return counts[-1]


def _levels(body: bytes, at: int, end: int, path: Path, level: int) -> Iterator[int]:
    while at < end:
        tag, at = _varint(body, at)
        size, at = _varint(body, at)
        # A metric's data has numbers beside its points.
        if tag & 7 == 0 and level > len(_TO_ITEMS):
            continue
        if tag & 7 != 2:
            raise ValueError("these levels hold only messages and text")
        if tag >> 3 in path[level]:
            yield level
            if level + 1 < len(path):
                yield from _levels(body, at, at + size, path, level + 1)
        at += size
    if at > end:
        raise ValueError("a field is cut short")


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = 0
    for n in range(5):
        value |= (body[at + n] & 127) << 7 * n
        if body[at + n] < 128:
            return value, at + n + 1
    raise ValueError("a length is too long")
