"""Declares an API route once, for both routing and the OpenAPI document.

A function's `query` and `body` parameters are parsed into the contracts that annotate them, and its
other parameters are path segments. Its docstring is its description.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar, get_type_hints
from urllib.parse import quote

from litestar import Response, route
from litestar.handlers import HTTPRouteHandler
from litestar.response import Stream
from pydantic import BaseModel

from evalshelf.contracts.base import API, Page, Paging
from evalshelf.rules.common.access import Permission
from evalshelf.services.common.files import Download, Spool
from evalshelf.web.call import Call

T = TypeVar("T")
Function = Callable[..., Awaitable[Any]]
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
_FILE_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}


@dataclass
class Reply(Generic[T]):
    """JSON of the contract T that is already encoded, with headers."""

    content: bytes | Spool
    headers: dict[str, str] = field(default_factory=dict)
    # In place of the route's.
    status: int | None = None


@dataclass(frozen=True)
class Endpoint:
    method: Method
    path: str
    needs: list[Permission]
    function: Function
    status: int
    # How a file is sent, for a route that takes one.
    upload: Literal["form", "raw"] | None

    @property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function)

    def handler(self) -> HTTPRouteHandler:
        hints = self.hints

        async def handle(request: Call) -> Response[Any]:
            given: dict[str, Any] = {
                name: request.number(name) if hints[name] is int else request.segment(name)
                for name in request.path_params
            }
            if "query" in hints:
                given["query"] = request.query(hints["query"])
            if "body" in hints:
                given["body"] = await request.parsed(hints["body"])
            result = await self.function(request, **given)
            if isinstance(given.get("query"), Paging):
                _link_pages(request, result if isinstance(result, Page) else result.cases, given["query"])
            return _response(result, self.status)

        path = API + self.path.replace("}", ":str}")
        return route(
            path, http_method=self.method, name=self.function.__name__, needs=self.needs, status_code=200
        )(handle)


def endpoint(
    method: Method,
    path: str,
    *needs: Permission,
    status: int = 200,
    upload: Literal["form", "raw"] | None = None,
) -> Callable[[Function], Endpoint]:
    return lambda function: Endpoint(method, path, list(needs), function, status, upload)


def _link_pages(call: Call, page: Page[Any], paging: Paging) -> None:
    page.next = call.here(page=paging.page + 1) if paging.offset + paging.limit < page.count else None
    page.previous = call.here(page=paging.page - 1) if paging.page > 1 else None


def _response(result: BaseModel | Reply[Any] | Download | None, status: int) -> Response[Any]:
    if result is None:
        return Response(b"", status_code=status)
    if isinstance(result, Download):
        name = quote(result.name.replace("/", "-"), safe="")
        headers = {"Content-Disposition": f"attachment; filename=\"{name}\"; filename*=UTF-8''{name}"}
        return _sent(Reply(result.content, headers), status, _FILE_TYPES[name.rpartition(".")[2]])
    reply = result if isinstance(result, Reply) else Reply(result.model_dump_json().encode())
    return _sent(reply, reply.status or status, "application/json")


def _sent(reply: Reply[Any], status: int, media_type: str) -> Response[Any]:
    if isinstance(content := reply.content, bytes):
        return Response(content, status_code=status, media_type=media_type, headers=reply.headers)
    headers = reply.headers | {"content-length": str(content.size)}
    return Stream(content.pieces(), status_code=status, media_type=media_type, headers=headers)
