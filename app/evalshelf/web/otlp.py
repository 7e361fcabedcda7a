"""The OTLP/HTTP receiver."""

from functools import partial

from litestar import Response, post

from evalshelf.contracts.errors import Unsupported
from evalshelf.formats.otlp.replies import Encoding
from evalshelf.services.traces import ingest
from evalshelf.web.call import Call

# Their limit on a body is a setting, which `Call` applies.
_receiver = partial(post, status_code=200, is_otlp=True, request_max_body_size=None)


def reply_encoding(call: Call) -> Encoding:
    return "application/json" if call.media_type == "application/json" else "application/x-protobuf"


async def _receive(call: Call, receive: ingest.Receive) -> Response[bytes]:
    if call.media_type not in ("application/json", "application/x-protobuf", "application/protobuf"):
        raise Unsupported("Send OTLP as application/x-protobuf or application/json.")
    encoding = reply_encoding(call)
    received = call.entry.received = await receive(call.db, call.caller, await call.content(), encoding)
    return Response(received.reply, media_type=encoding)


@_receiver("/v1/traces", needs=["traces:write"])
async def receive_traces(request: Call) -> Response[bytes]:
    return await _receive(request, ingest.receive_spans)


@_receiver("/v1/logs", needs=["logs:write"])
async def receive_logs(request: Call) -> Response[bytes]:
    return await _receive(request, ingest.receive_logs)


@_receiver("/v1/metrics", needs=[])
async def receive_metrics(request: Call) -> Response[bytes]:
    return await _receive(request, ingest.receive_metrics)


ROUTES = [receive_traces, receive_logs, receive_metrics]
