"""What commands print, and how they fail."""

from collections.abc import Iterable, Sequence

import click

from evalshelf.contracts.errors import EvalshelfError


class WrongInput(click.ClickException):
    exit_code = 2


class Refused(click.ClickException):
    exit_code = 3


def failure(error: EvalshelfError) -> click.ClickException:
    return (WrongInput if error.status in (400, 422) else Refused)(printable(error.message))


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
