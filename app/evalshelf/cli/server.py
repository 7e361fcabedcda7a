"""Starts the server."""

import gc
import socket
import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click
import uvicorn
from uvicorn.loops.auto import auto_loop_factory

from evalshelf.cli import installation, logs
from evalshelf.contracts.errors import Unavailable
from evalshelf.contracts.roles import DEFAULT
from evalshelf.services.accounts import operator, setup, single_sign_on
from evalshelf.services.common import links
from evalshelf.services.worker import in_background
from evalshelf.settings import Settings
from evalshelf.web.admission import Capacity
from evalshelf.web.app import create_app

if TYPE_CHECKING:
    from evalshelf.web.otlp_grpc import Receiver


def run(host: str, port: int, demo: bool, with_worker: bool, grpc_port: int | None) -> None:
    logs.begin()
    # The port first: a start that fails must not use up the one showing of the first key.
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        installation.run(_serve(listener, host, demo, with_worker, grpc_port), auto_loop_factory())


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


def _grpc_receiver(host: str, port: int, capacity: Capacity) -> "Receiver":
    if find_spec("grpc") is None:
        raise Unavailable("--grpc-port needs an extra: install Evalshelf as 'evalshelf[grpc]'.")
    from evalshelf.web.otlp_grpc import Receiver

    return Receiver(host, port, capacity)


async def _serve(
    listener: socket.socket, host: str, demo: bool, with_worker: bool, grpc_port: int | None
) -> None:
    shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    base, dataset = f"http://{shown}:{listener.getsockname()[1]}", DEFAULT
    settings, options = Settings(), installation.worker_options(base)
    capacity, ways = Capacity(settings.otlp_body_bytes()), settings.ways_in()
    receiver = None if grpc_port is None else _grpc_receiver(host, grpc_port, capacity)
    async with installation.database_for_serving() as db:
        if key := await operator.first_start(db):
            click.echo(f"API key (shown only now): {key}")
        if ways.provider:
            await single_sign_on.warn_of_settings(db, ways.provider)
        if demo:
            from evalshelf.demo.seeding import fill_once

            dataset = await fill_once(db)
        if token := await setup.new_link(db, dataset):
            click.echo(f"Create your account at {links.url(f'{base}/setup', token=token)}")
        beside: list[Any] = [lambda _: in_background(db, options)] if with_worker else []
        if receiver:
            beside.append(lambda app: receiver.serving(db, app.state.journal))
            click.echo(f"OTLP over gRPC goes to {shown}:{receiver.port}")
        app = create_app(
            db, beside, capacity, options.public_url, (settings.metrics_token or "").strip(), ways
        )
        config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, ws="none")
        # A large request makes many objects and no cycles. Scanning them often would double its time.
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)
        gc.enable()
        # A page changes threads a hundred times, and waits this long each time while a large body is parsed.
        sys.setswitchinterval(0.0005)
        click.echo(f"Evalshelf is running at {links.url(f'{base}/', **links.place(DEFAULT, dataset))}")
        await uvicorn.Server(config).serve([listener])
