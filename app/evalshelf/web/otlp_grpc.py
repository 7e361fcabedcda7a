"""The OTLP/gRPC receiver. It shares its keys, limits and memory with the one for HTTP."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import grpc

from evalshelf.contracts.errors import BadData, Unauthorized, Unavailable
from evalshelf.formats.otlp import replies
from evalshelf.rules.common.access import Caller, Permission
from evalshelf.services.common import callers
from evalshelf.services.common.callers import Place
from evalshelf.services.common.threads import to_the_end
from evalshelf.services.traces import ingest
from evalshelf.store.database import Database
from evalshelf.web.admission import Capacity, Ticket
from evalshelf.web.credentials import bearer_in
from evalshelf.web.journal import Journal

_SERVICES: dict[str, tuple[ingest.Receive, list[Permission]]] = {
    "trace.v1.TraceService": (ingest.receive_spans, ["traces:write"]),
    "logs.v1.LogsService": (ingest.receive_logs, ["logs:write"]),
    "metrics.v1.MetricsService": (ingest.receive_metrics, []),
}
_CODES = {code.value[0]: code for code in grpc.StatusCode}
# A message's size is not known until it has been read, so only a few are read at once, and not for ever.
_READ_AT_ONCE, _READ_SECONDS, _GRACE_SECONDS = 4, 30, 10


class Receiver:
    def __init__(self, host: str, port: int, capacity: Capacity) -> None:
        """Takes the port at once."""
        options = {
            "grpc.max_receive_message_length": capacity.otlp_bytes,
            "grpc.so_reuseport": 0,
            # Or a client's window would grow, and with it what is buffered before the key is checked.
            "grpc.http2.bdp_probe": 0,
        }
        self._server, self._capacity = grpc.aio.server(options=list(options.items())), capacity
        self._reading = asyncio.Semaphore(_READ_AT_ONCE)
        # So that stalled senders to one dataset leave room for the others.
        self._of_dataset: dict[int, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_READ_AT_ONCE - 1)
        )
        try:
            self.port = self._server.add_insecure_port(
                f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            )
        except RuntimeError:
            raise Unavailable(f"Cannot listen on {host}:{port}. Try another --grpc-port.") from None

    @asynccontextmanager
    async def serving(self, db: Database, journal: Journal) -> AsyncIterator[None]:
        for name in _SERVICES:
            # Declared as a stream, so that the message is read only once its key is known.
            export: Any = grpc.stream_unary_rpc_method_handler(partial(self._export, db, journal, name))
            service = f"opentelemetry.proto.collector.{name}"
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service, {"Export": export})]
            )
        await self._server.start()
        try:
            yield
        finally:
            await self._server.stop(_GRACE_SECONDS)

    async def _export(self, db: Database, journal: Journal, name: str, _: object, context: Any) -> bytes:
        receive, needs = _SERVICES[name]
        with journal.entry("GRPC") as entry:
            entry.route = name
            try:
                async with self._capacity.ticket() as ticket:
                    ticket.enter(writes=True)
                    caller = await _identify(db, dict(context.invocation_metadata()))
                    caller.require(*needs)
                    body = await self._read(context, caller, ticket)
                    # As over HTTP, what has arrived is stored even if its sender stops waiting.
                    received = await to_the_end(receive(db, caller, body, "application/x-protobuf"))
                entry.status, entry.received = 200, received
                return received.reply
            except Exception as exception:
                error = entry.fail(exception)
                entry.status = error.status
        with suppress(grpc.aio.InternalError):
            await context.abort(_CODES[replies.code_of(error.status)], error.message_with_id)
        # gRPC has ended the call itself, as it does for a message past the limit.
        raise asyncio.CancelledError

    async def _read(self, context: Any, caller: Caller, ticket: Ticket) -> bytes:
        try:
            async with asyncio.timeout(_READ_SECONDS), self._of_dataset[caller.dataset_id], self._reading:
                body = await context.read()
        except TimeoutError:
            raise Unavailable("The message did not arrive in time. Nothing was stored.") from None
        if not isinstance(body, bytes):
            raise BadData("The request has no message.")
        ticket.buffer(len(body))
        await ticket.work_on(len(body))
        return body


async def _identify(db: Database, metadata: dict[str, str]) -> Caller:
    if (secret := bearer_in(metadata.get("authorization", ""))) is None:
        raise Unauthorized("Send an API key as the header 'authorization=Bearer KEY'.")
    return await callers.with_key(
        db, secret, Place(*(metadata.get(f"x-{name}-id") or None for name in Place._fields))
    )
