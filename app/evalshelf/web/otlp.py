"""The OTLP/HTTP receiver."""

from litestar import Response, post

from evalshelf.contracts.errors import Unsupported
from evalshelf.formats.otlp.replies import Encoding
from evalshelf.services.traces import ingest
from evalshelf.web.call import Call


def reply_encoding(call: Call) -> Encoding:
    return "application/json" if call.media_type == "application/json" else "application/x-protobuf"


def _encoding(call: Call) -> Encoding:
    if call.media_type not in ("application/json", "application/x-protobuf", "application/protobuf"):
        raise Unsupported("Send OTLP as application/x-protobuf or application/json.")
    return reply_encoding(call)


@post("/v1/traces", needs=["traces:write"], status_code=200)
async def receive_traces(request: Call) -> Response[bytes]:
    encoding = _encoding(request)
    reply = await ingest.receive_spans(request.db, request.caller, await request.content(), encoding)
    return Response(reply, media_type=encoding)


@post("/v1/logs", needs=["logs:write"], status_code=200)
async def receive_logs(request: Call) -> Response[bytes]:
    encoding = _encoding(request)
    reply = await ingest.receive_logs(request.db, request.caller, await request.content(), encoding)
    return Response(reply, media_type=encoding)


ROUTES = [receive_traces, receive_logs]
