"""Answers any exception in the form that its route's callers read."""

import logging
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException
from litestar.response import Redirect, Template

from evalshelf.contracts import limits
from evalshelf.contracts.errors import (
    INTERNAL,
    BadData,
    EvalshelfError,
    NotFound,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from evalshelf.formats.otlp import replies
from evalshelf.services.common import links
from evalshelf.web import otlp
from evalshelf.web.call import Call
from evalshelf.web.mcp import routes as mcp

logger = logging.getLogger("evalshelf")


class WrongMethod(BadData):
    status = 405


def answer(request: Request[Any, Any, Any], exception: Exception) -> Response[Any]:
    call, error = Call(request.scope), _known(exception)
    if isinstance(error, Unavailable):
        logger.warning("%s %r: %s", call.method, call.scope["path"], error)
    elif error.status >= 500:
        logger.error("%s %r failed", call.method, call.scope["path"], exc_info=exception)
    headers = dict(getattr(exception, "headers", None) or {})
    if error.retry_after:
        headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, Unauthorized):
        # An MCP client learns here where to sign in.
        where = f' resource_metadata="{str(call.base_url).rstrip("/")}{mcp.RESOURCE_METADATA}"'
        headers["WWW-Authenticate"] = "Bearer" + (where if call.scope["path"] == mcp.PATH else "")
    path = call.scope["path"]
    if path.startswith("/v1/"):
        encoding = otlp.reply_encoding(call)
        content = replies.for_error(error.status, error.message, encoding)
        return Response(content, status_code=error.status, media_type=encoding, headers=headers)
    if path.startswith(("/api/", "/healthz", "/.well-known/", mcp.PATH)):
        content = error.envelope().model_dump_json().encode()
        return Response(content, status_code=error.status, media_type="application/json", headers=headers)
    if isinstance(error, Unauthorized) and call.method == "GET" and not call.is_htmx:
        return Redirect(links.url("/login", next=call.here()), status_code=303)
    template = "errors/inline.html" if call.is_htmx else "errors/page.html"
    return Template(
        template, context={"error": error, "call": call}, status_code=error.status, headers=headers
    )


def _known(exception: Exception) -> EvalshelfError:
    match exception:
        case EvalshelfError():
            return exception
        case HTTPException(status_code=404):
            return NotFound("There is nothing at this address.")
        case HTTPException(status_code=405):
            return WrongMethod("This address does not take that method.")
        case HTTPException(status_code=413):
            return TooLarge(limits.BODY_TOO_LARGE)
        case HTTPException() if exception.status_code < 500 or "disconnected" in exception.detail:
            return BadData(exception.detail)
    return EvalshelfError(INTERNAL)
