"""The request that handlers get: its caller, and its input parsed into contracts."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any, TypeVar, cast, get_origin
from urllib.parse import unquote

from litestar import Request
from litestar.datastructures import State, UploadFile
from pydantic import BaseModel

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, NotFound, TooLarge
from evalshelf.contracts.sign_in import WaysIn
from evalshelf.contracts.validation import parse, parse_body
from evalshelf.rules.common.access import Caller
from evalshelf.services.common import links
from evalshelf.services.common.files import File
from evalshelf.store.database import Database
from evalshelf.web import compressed
from evalshelf.web.admission import CELL_WEIGHT, Ticket, weight_of
from evalshelf.web.credentials import SESSION_COOKIE, bearer_of
from evalshelf.web.form import Form
from evalshelf.web.journal import Entry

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
    def session_token(self) -> str:
        return self.cookies.get(SESSION_COOKIE, "")

    @property
    def link_token(self) -> str:
        return self.query_params.get("token", "")

    @property
    def ways(self) -> WaysIn:
        return cast(WaysIn, self.app.state.ways)

    @property
    def address(self) -> str:
        return self.client.host if self.client else ""

    @property
    def base(self) -> str:
        """The server's address, as this request reached it."""
        return str(self.base_url).rstrip("/")

    def in_public(self, path: str) -> str:
        """As other people's browsers reach it."""
        return (self.ways.public_url or self.base) + path

    @property
    def if_match(self) -> str | None:
        return self.headers.get("if-match")

    @property
    def media_type(self) -> str:
        return self.content_type[0].lower()

    @property
    def is_htmx(self) -> bool:
        return "hx-request" in self.headers

    @property
    def is_confirmed(self) -> bool:
        """Whether the person has said yes to `responses.ask`."""
        return "x-confirmed" in self.headers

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
        given = {}
        for name, field in model.model_fields.items():
            key = field.alias or name
            values = self.query_params.getall(key, [""])
            if value := list(filter(None, values)) if get_origin(field.annotation) is list else values[0]:
                given[key] = value
        return parse(model, given | fixed)

    def here(self, **changes: Any) -> str:
        """This URL with some query values changed. None drops one."""
        return links.url(self.scope["raw_path"].decode("latin-1"), **self.query_params.dict() | changes)

    @property
    def ticket(self) -> Ticket:
        return cast(Ticket, cast(Any, self.scope)["ticket"])

    @property
    def entry(self) -> Entry:
        return cast(Entry, cast(Any, self.scope)["entry"])

    async def stream(self) -> AsyncGenerator[bytes, None]:
        size = 0
        self._check_size(announced := self.content_length or 0)
        self.ticket.capacity.check_room(announced, announced)
        async for chunk in super().stream():
            self._check_size(size := size + len(chunk))
            yield chunk

    @property
    def _limit(self) -> int:
        return self.ticket.capacity.otlp_bytes if self.route_handler.opt.get("is_otlp") else limits.BODY_BYTES

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge(limits.body_too_large(self._limit))

    async def content(self) -> bytes:
        """The body, once there is room to work on it."""
        body = await self.body()
        encoding = self.headers.get("content-encoding", "").strip().lower()
        if encoding in ("", "identity"):
            await self.make_room(body)
            return body
        size = await asyncio.to_thread(compressed.inflated_size, body, encoding, self._limit)
        # What it holds is not known yet.
        await self.ticket.work_on(size if self.route_handler.opt.get("is_otlp") else size * CELL_WEIGHT // 2)
        return await asyncio.to_thread(lambda: b"".join(compressed.pieces(body, encoding)))

    async def make_room(self, *contents: bytes) -> None:
        await self.ticket.work_on(
            sum(map(len if self.route_handler.opt.get("is_otlp") else weight_of, contents))
        )

    async def parsed(self, model: type[M]) -> M:
        content = await self.content()
        if len(content) < _SMALL_BODY:
            return parse_body(model, content)
        return await asyncio.to_thread(parse_body, model, content)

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
        await self.make_room(*(file.content for file in form.files.values()))
        return form
