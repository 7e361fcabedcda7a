"""One API call as data, and how its answer is read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, ValidationError

from evalshelf.client.sources import FileSource as FileSource
from evalshelf.client.sources import read_file as read_file
from evalshelf.contracts import limits
from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.cases import Case
from evalshelf.contracts.choices import REPLY
from evalshelf.contracts.errors import ErrorEnvelope, EvalshelfError, Invalid, Unreachable

T = TypeVar("T")


def path(*segments: str | int) -> str:
    """Segments are escaped whole, so that a run id with a slash stays one segment."""
    for segment in segments:
        if segment in ("", ".", ".."):
            raise Invalid(f"{segment!r} is not a name.")
    return "/".join(quote(str(segment), safe="", errors="replace") for segment in segments)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def timestamp(when: str | datetime | None) -> str | None:
    return when.astimezone().isoformat() if isinstance(when, datetime) else when


def as_json(value: Any) -> bytes:
    """Keeps NaN and lone surrogates, so that the server can name their field."""

    def plain(other: Any) -> Any:
        if isinstance(other, Case):
            return other.as_sent()
        if isinstance(other, ToolCall):
            return asdict(other)
        if isinstance(other, BaseModel):
            return other.model_dump(mode="json")
        if isinstance(other, Mapping):
            return dict(other)
        raise Invalid(f"A value of the type {type(other).__name__} cannot be sent as JSON.")

    return json.dumps(value, default=plain).encode()


@dataclass
class Request(Generic[T]):
    method: str
    path: str
    # A contract, `bytes` or `NoneType`.
    result: type[T]
    query: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    file: tuple[str, bytes] | None = None
    form: dict[str, str] = field(default_factory=dict)
    if_match: str | None = None
    # For a write: whether sending it twice does what sending it once does.
    repeatable: bool = False

    def on_page(self, number: int) -> Self:
        self.query |= {"page": number, "limit": limits.MAX_PAGE_SIZE}
        return self

    def arguments(self) -> dict[str, Any]:
        """For `httpx2.Client.request`."""
        has_body = self.body is not None
        headers = {"If-Match": self.if_match, "Content-Type": "application/json" if has_body else None}
        return {
            "method": self.method,
            "url": self.path,
            "params": given(**self.query),
            "headers": given(**headers),
            "content": as_json(self.body) if has_body else None,
            "files": self.file and {"file": self.file},
            "data": self.form or None,
        }

    def read(self, response: httpx2.Response) -> T:
        try:
            if not response.is_success:
                envelope = ErrorEnvelope.model_validate_json(response.content)
                raise EvalshelfError.from_envelope(envelope)
            result: Any = response.content if self.result is bytes else None
            if issubclass(self.result, BaseModel):
                # A newer server may add fields, even to contracts that refuse unknown input.
                result = self.result.model_validate_json(response.content, extra="ignore", context=REPLY)
                if "etag" in self.result.model_fields:
                    result.etag = response.headers.get("etag", "")
        except ValidationError:
            raise Unreachable(
                f"{response.url.netloc.decode()} answered {response.status_code} {response.reason_phrase},"
                " but not as Evalshelf does. Check the URL."
            ) from None
        typed: T = result
        return typed
