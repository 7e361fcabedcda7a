"""The request that handlers get: its caller, and its input parsed into contracts."""

import asyncio
import gzip
import io
import zlib
from typing import Any, TypeVar, cast
from urllib.parse import unquote

from litestar import Request
from litestar.datastructures import State, UploadFile
from pydantic import BaseModel

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, NotFound, TooLarge, Unsupported
from evalshelf.contracts.validation import load_json, parse
from evalshelf.rules.access import Caller
from evalshelf.services import links
from evalshelf.services.case_files import File
from evalshelf.store.database import Database
from evalshelf.web.credentials import bearer_of
from evalshelf.web.form import Form

M = TypeVar("M", bound=BaseModel)
# Below this, a thread costs more than the parsing that it would take off the event loop.
_SMALL_BODY = 64 * 1024


class Call(Request[Any, Caller, State]):
    @property
    def db(self) -> Database:
        return cast(Database, self.app.state.db)

    @property
    def caller(self) -> Caller:
        return self.auth

    @property
    def bearer(self) -> str:
        return bearer_of(self) or ""

    @property
    def if_match(self) -> str | None:
        return self.headers.get("if-match")

    @property
    def media_type(self) -> str:
        return self.content_type[0].lower()

    @property
    def is_htmx(self) -> bool:
        return "hx-request" in self.headers

    def segment(self, name: str) -> str:
        text = unquote(self.path_params[name])
        if "\x00" in text:
            raise NotFound("No name contains a NUL character.")
        return text

    def number(self, name: str) -> int:
        text = self.segment(name)
        if not (text.isascii() and text.isdecimal() and len(text) < 19):
            raise NotFound(f"{text!r} is not an id.")
        return int(text)

    def query(self, model: type[M], **fixed: Any) -> M:
        """An empty value counts as none, which is how a form sends a filter that is not set."""
        names = [field.alias or name for name, field in model.model_fields.items()]
        return parse(model, {name: value for name in names if (value := self.query_params.get(name))} | fixed)

    def here(self, **changes: Any) -> str:
        """This URL with some query values changed. None drops one."""
        return links.url(self.scope["raw_path"].decode("latin-1"), **{**self.query_params, **changes})

    async def content(self) -> bytes:
        body = await self.body()
        encoding = self.headers.get("content-encoding", "").strip().lower()
        return body if encoding in ("", "identity") else await asyncio.to_thread(_inflate, body, encoding)

    async def parsed(self, model: type[M]) -> M:
        content = await self.content()
        if len(content) < _SMALL_BODY:
            return parse(model, load_json(content))
        return await asyncio.to_thread(lambda: parse(model, load_json(content)))

    async def fields(self) -> Form:
        try:
            sent = await self.form()
        except ValueError as error:
            raise BadData(f"The form cannot be read: {error}.") from None
        form = Form()
        for name, value in sent.multi_items():
            if isinstance(value, UploadFile):
                if value.filename:
                    form.files[name] = File(value.filename, await value.read())
            elif value is not None:
                form.values.setdefault(name, []).append(value)
        await sent.close()
        return form


def _inflate(body: bytes, encoding: str) -> bytes:
    """Stops one byte past the limit, so that a small body cannot fill memory."""
    try:
        if encoding in ("gzip", "x-gzip"):
            content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limits.BODY_BYTES + 1)
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            content = stream.decompress(body, limits.BODY_BYTES + 1)
            if not stream.eof and len(content) <= limits.BODY_BYTES:
                raise EOFError("it ends early")
        else:
            raise Unsupported(f"The content encoding {encoding!r} is not supported. Use gzip, or none.")
    except (OSError, EOFError, zlib.error) as error:
        raise BadData(f"The body is not valid {encoding}: {error}.") from None
    if len(content) > limits.BODY_BYTES:
        raise TooLarge(limits.BODY_TOO_LARGE)
    return content
