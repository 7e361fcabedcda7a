"""`evalshelf serve` and `evalshelf worker`."""

import gc

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=4318, show_default=True, help="0 picks a free one."
)
@click.option(
    "--demo", is_flag=True, help="Fill a dataset 'demo' with a scripted agent's traces and runs, once."
)
@click.option("--no-worker", is_flag=True, help="Leave background work to separate workers.")
@click.option("--grpc-port", type=click.IntRange(0, 65535), help="Also take OTLP over gRPC, usually on 4317.")
def serve(host: str, port: int, demo: bool, no_worker: bool, grpc_port: int | None) -> None:
    """Serve the pages, the API, OTLP and MCP on one port."""
    # Loading makes only objects that stay, so collecting meanwhile is wasted. The server turns it back on.
    gc.disable()
    from evalshelf.cli import server

    server.run(host, port, demo, with_worker=not no_worker, grpc_port=grpc_port)


@click.command()
def worker() -> None:
    """Run jobs, monitors, alerts and webhooks, beside the worker inside the server."""
    import asyncio
    import signal
    from contextlib import suppress

    from evalshelf.cli import installation, logs
    from evalshelf.services.worker import in_background

    async def work() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stop.set))
        options = installation.worker_options()
        async with installation.database_for_serving() as db, in_background(db, options):
            click.echo("The worker is running.")
            await stop.wait()

    logs.begin()
    with suppress(KeyboardInterrupt):
        installation.run(work())
