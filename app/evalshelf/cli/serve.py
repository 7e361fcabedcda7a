"""`evalshelf serve`."""

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=4318, show_default=True, help="0 picks a free one."
)
@click.option(
    "--demo", is_flag=True, help="Fill a dataset 'demo' with a scripted agent's traces and runs, once."
)
def serve(host: str, port: int, demo: bool) -> None:
    """Serve the pages, the API, OTLP and MCP on one port."""
    from evalshelf.cli import server

    server.run(host, port, demo)
