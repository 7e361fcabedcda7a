"""Hands MCP and OAuth requests to the SDK."""

from collections import deque
from typing import Any

from litestar import asgi
from litestar.types import Receive, Scope, Send

from evalshelf.contracts import limits
from evalshelf.contracts.errors import TooLarge
from evalshelf.services.common import callers
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC

PATH = "/mcp"
RESOURCE_METADATA = f"/.well-known/oauth-protected-resource{PATH}"
_OAUTH = ["/.well-known/oauth-authorization-server", "/authorize", "/token", "/register", "/revoke"]


# The guard binds a caller to one dataset, and here each tool call names its own.
@asgi(PATH, needs=PUBLIC, copy_scope=True)
async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
    call = Call(scope)
    await callers.check_bearer(call.db, call.bearer)
    receive = await _arrived(call, receive)
    from evalshelf.web.mcp import server

    await server.answer(scope, receive, send)


# These take no cookie, and clients that run in a browser call them from their own site.
@asgi([RESOURCE_METADATA, *_OAUTH], needs=PUBLIC, any_site=True, copy_scope=True)
async def oauth(scope: Scope, receive: Receive, send: Send) -> None:
    from evalshelf.web.mcp import authorisation

    call = Call(scope)
    app: Any = authorisation.app(call.db, call.base, PATH)
    await app(scope, await _arrived(call, receive), send)


async def _arrived(call: Call, receive: Receive) -> Receive:
    """Waits for the whole body and for room to work on it, since the SDK knows nothing of either."""
    messages: deque[Any] = deque()
    while not messages or messages[-1].get("more_body"):
        if max(call.content_length or 0, call.ticket.buffered) > limits.BODY_BYTES:
            raise TooLarge(limits.BODY_TOO_LARGE)
        messages.append(await receive())
    await call.ticket.work_on(call.ticket.buffered)

    async def again() -> Any:
        return messages.popleft() if messages else await receive()

    return again


ROUTES = [mcp, oauth]
