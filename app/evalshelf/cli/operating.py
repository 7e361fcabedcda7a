"""What the commands that work on the database directly share."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

import click

from evalshelf.contracts.roles import DEFAULT

tenant_option = click.option("--tenant", default=DEFAULT, show_default=True)


def on_database(command: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Commands import their services inside, so that `--help` does not load the server."""

    @wraps(command)
    def run(**options: Any) -> None:
        from evalshelf.cli import installation

        async def opened() -> None:
            async with installation.database() as db:
                await command(db, **options)

        installation.run(opened())

    return run
