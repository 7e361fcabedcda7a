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


def _encoding(call: Call) -> Encoding:
    if call.media_type not in ("application/json", "application/x-protobuf", "application/protobuf"):
        raise Unsupported("Send OTLP as application/x-protobuf or application/json.")
    return reply_encoding(call)


@_receiver("/v1/traces", needs=["traces:write"])
async def receive_traces(request: Call) -> Response[bytes]:
    encoding = _encoding(request)
    reply = await ingest.receive_spans(request.db, request.caller, await request.content(), encoding)
    return Response(reply, media_type=encoding)


@_receiver("/v1/logs", needs=["logs:write"])
async def receive_logs(request: Call) -> Response[bytes]:
    encoding = _encoding(request)
    reply = await ingest.receive_logs(request.db, request.caller, await request.content(), encoding)
    return Response(reply, media_type=encoding)


@_receiver("/v1/metrics", needs=[])
async def receive_metrics(request: Call) -> Response[bytes]:
    encoding = _encoding(request)
    reply = await ingest.receive_metrics(request.db, request.caller, await request.content(), encoding)
    return Response(reply, media_type=encoding)


ROUTES = [receive_traces, receive_logs, receive_metrics]
