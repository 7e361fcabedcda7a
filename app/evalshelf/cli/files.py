"""The options that say how a file is read."""

from collections.abc import Callable
from typing import Any

import click

from evalshelf.cli.remote import Command, several


def _mapping(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str | None]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("must be FIELD=COLUMN, such as input=question")
    return {field: column or None for field, _, column in (pair.partition("=") for pair in pairs)}


def reading_options(of_mapping: str) -> Callable[[Command], Command]:
    return several(
        click.option(
            "--map", "mapping", multiple=True, metavar="FIELD=COLUMN", callback=_mapping, help=of_mapping
        ),
        click.option("--sheet", help="[default: the first visible one with a table]"),
        click.option("--header-row", type=click.IntRange(0), help="The header's line; 0 if there is none."),
        click.option("--encoding", help="Such as windows-1250. [default: detected]"),
    )


result_reading_options = reading_options(
    "Take a field, or with score_NAME a metric, from this column. Nothing after = leaves it out. Repeatable."
)


def take_reading(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in ("mapping", "sheet", "header_row", "encoding")}
