"""Answers any exception in the form that its route's callers read."""

import errno
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException
from litestar.response import Redirect, Template

from evalshelf.contracts import limits
from evalshelf.contracts.errors import (
    BadData,
    NotFound,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from evalshelf.formats.otlp import replies
from evalshelf.services.common import links
from evalshelf.web import otlp
from evalshelf.web.admission import Stalled
from evalshelf.web.call import Call
from evalshelf.web.mcp import routes as mcp

_NO_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class WrongMethod(BadData):
    status = 405


def answer(request: Request[Any, Any, Any], exception: Exception) -> Response[Any]:
    call = Call(request.scope)
    path, known = call.scope["path"], _known(exception)
    is_for_programs = path.startswith(("/v1/", "/api/", "/healthz", "/metrics", "/.well-known/", mcp.PATH))
    if isinstance(known, Unauthorized) and call.method == "GET" and not (call.is_htmx or is_for_programs):
        return Redirect(links.url("/login", next=call.here()), status_code=303)
    error = call.entry.fail(known)
    headers = dict(getattr(exception, "headers", None) or {})
    if error.retry_after:
        headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, Stalled):
        headers["Connection"] = "close"
    if isinstance(error, Unauthorized):
        # An MCP client learns here where to sign in.
        where = f' resource_metadata="{call.base}{mcp.RESOURCE_METADATA}"'
        headers["WWW-Authenticate"] = "Bearer" + (where if path == mcp.PATH else "")
    if path.startswith("/v1/"):
        encoding = otlp.reply_encoding(call)
        content = replies.for_error(error.status, error.message_with_id, encoding)
        return Response(content, status_code=error.status, media_type=encoding, headers=headers)
    if is_for_programs:
        content = error.envelope().model_dump_json().encode()
        return Response(content, status_code=error.status, media_type="application/json", headers=headers)
    template = "errors/inline.html" if call.is_htmx else "errors/page.html"
    return Template(
        template, context={"error": error, "call": call}, status_code=error.status, headers=headers
    )


def _known(exception: Exception) -> Exception:
    match exception:
        case HTTPException(status_code=404):
            return NotFound("There is nothing at this address.")
        case HTTPException(status_code=405):
            return WrongMethod("This address does not take that method.")
        case HTTPException(status_code=413):
            return TooLarge(limits.BODY_TOO_LARGE)
        case HTTPException() if exception.status_code < 500 or "disconnected" in exception.detail:
            return BadData(exception.detail)
        # Large uploads and downloads wait in temporary files.
        case OSError() if exception.errno in _NO_SPACE or "No usable temporary directory" in str(exception):
            return Unavailable(
                "The server's disk is full: it has no room for a temporary file. Nothing was stored."
            )
    return exception
