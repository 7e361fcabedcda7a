"""Cuts work into pieces of a bounded size."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
# Of stored text. Reading and decoding it takes a few times as much.
BATCH_BYTES = 4 * 2**20
# About what a score takes in memory.
SCORE_BYTES = 300


def in_batches(sized: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    """In order. An item that is too large for a batch has one to itself."""
    batch: list[T] = []
    total = 0
    for item, size in sized:
        if batch and total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch
