"""The `evalshelf` command."""

from typing import Any

import click

from evalshelf.cli.manage import manage
from evalshelf.cli.serve import serve
from evalshelf.cli.terminal import failure
from evalshelf.contracts.errors import EvalshelfError


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EvalshelfError as error:
            raise failure(error) from None


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="evalshelf")
def main() -> None:
    """Evalshelf tells a team whether its AI agent got worse."""


main.add_command(serve)
main.add_command(manage)
