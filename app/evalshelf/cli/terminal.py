"""What commands print, and how they fail."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click

from evalshelf.rules.common.plain_text import columns, lines_of
from evalshelf.rules.common.wording import printable


class WrongInput(click.ClickException):
    exit_code = 2


class Refused(click.ClickException):
    exit_code = 3


class Interrupted(click.ClickException):
    exit_code = 130


def failure(error: Exception) -> Exception:
    """A line and an exit code for what can go wrong. Anything else is a bug, and keeps its traceback."""
    if isinstance(error, click.ClickException | click.Abort | click.exceptions.Exit | BrokenPipeError):
        return error
    if isinstance(error, OSError):
        return WrongInput(printable(f"{error.filename or 'Cannot write'}: {error.strerror}."))
    from evalshelf.contracts.errors import EvalshelfError

    if not isinstance(error, EvalshelfError):
        return error
    lines = [error.message_for_people, *(f"  {detail}" for detail in error.details[1:])]
    return (WrongInput if error.status in (400, 413, 422) else Refused)("\n".join(map(printable, lines)))


def tell(*messages: str) -> None:
    """On stderr, so that stdout holds data alone."""
    for message in messages:
        click.echo(printable(message), err=True)


def say(message: str = "") -> None:
    click.echo(printable(message))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    click.echo("\n".join(columns([header, *rows])))


def show_blocks(blocks: Iterable[str | Sequence[Sequence[str]]]) -> None:
    for line in lines_of(blocks):
        click.echo(line)


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def show_json(value: Any) -> None:
    """ASCII, so that no control character reaches a terminal."""
    click.echo(json.dumps(value, indent=2, default=lambda contract: contract.model_dump(mode="json")))


def show_each(values: Sequence[Any]) -> None:
    show_json(values[0] if len(values) == 1 else {"results": values})


def show_file(content: bytes) -> None:
    if sys.stdout.isatty():
        content = "\n".join(map(printable, content.decode("utf-8-sig").split("\n"))).encode()
    click.echo(content, nl=False)
