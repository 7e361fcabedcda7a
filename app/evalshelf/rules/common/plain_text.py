"""Paragraphs and tables as lines for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from evalshelf.rules.common.wording import printable


def columns(rows: Iterable[Sequence[object]]) -> list[str]:
    lines = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def lines_of(blocks: Iterable[str | Sequence[Sequence[str]]]) -> Iterator[str]:
    """Each after an empty line. A table's first row is its header."""
    for block in blocks:
        yield ""
        if isinstance(block, str):
            yield printable(block)
        else:
            yield from columns([[name.upper() for name in block[0]], *block[1:]])
