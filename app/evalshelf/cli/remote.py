"""What commands that talk to a server share."""

import json
from collections.abc import Callable, Sequence
from functools import wraps
from typing import IO, Any

import click

from evalshelf.contracts import limits

_CONNECTION = {
    "url": "The server. [EVALSHELF_URL; default: http://127.0.0.1:4318]",
    "api-key": "[EVALSHELF_API_KEY]",
    "tenant-id": "[EVALSHELF_TENANT_ID; default: the key's]",
    "dataset-id": "[EVALSHELF_DATASET_ID; default: 'default']",
}
Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
version_option = click.option(
    "--version", required=True, help="The agent's version, such as a tag or a branch."
)
limit_option = click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")


def connection_options(hidden: bool = False) -> list[click.Parameter]:
    def remember(ctx: click.Context, option: click.Parameter, value: str | None) -> None:
        if value is not None:
            ctx.meta.setdefault("connection", {})[option.name] = value

    return [
        click.Option([f"--{name}"], help=text, expose_value=False, callback=remember, hidden=hidden)
        for name, text in _CONNECTION.items()
    ]


class _Remote(click.Command):
    """Its function gets a `Client` first."""

    def __init__(self, *arguments: Any, callback: Command, **options: Any) -> None:
        @wraps(callback)
        def connected(**given: Any) -> None:
            from evalshelf import Client
            from evalshelf.contracts.errors import Unauthorized

            with Client(**click.get_current_context().meta.get("connection", {})) as client:
                try:
                    callback(client, **given)
                except Unauthorized:
                    raise Unauthorized(
                        "No valid API key. Set EVALSHELF_API_KEY, or pass --api-key."
                    ) from None

        super().__init__(*arguments, callback=connected, **options)  # type: ignore[misc]
        self.params += connection_options()


class RemoteGroup(click.Group):
    """The connection options work before and after any word of the command."""

    command_class = _Remote
    group_class = type

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params += connection_options(hidden=True)


def json_values(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> list[Any]:
    """A callback, for an option that can be repeated."""
    try:
        return [json.loads(text) for text in texts]
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"is not JSON: {error}") from None


def several(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def content_of(file: IO[bytes], with_folder: bool = False) -> tuple[str, bytes]:
    from evalshelf.client.sources import read_file

    return read_file(
        (click.format_filename(file.name, shorten=not with_folder), file.read(limits.BODY_BYTES + 1))
    )
