"""What commands print, and how they fail."""

from collections.abc import Iterable, Sequence
from typing import Self

import click

from evalshelf.contracts.errors import EvalshelfError

WRONG_INPUT, REFUSED = 2, 3


class Failure(click.ClickException):
    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(printable(message))
        self.exit_code = exit_code

    @classmethod
    def of(cls, error: EvalshelfError) -> Self:
        return cls(error.message, WRONG_INPUT if error.status in (400, 422) else REFUSED)


def printable(text: str) -> str:
    """Users' text cannot move the cursor or recolour the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def tell(message: str) -> None:
    """On stderr, so that stdout holds data alone."""
    click.echo(printable(message), err=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
