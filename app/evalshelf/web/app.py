"""The app factory."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from litestar import Litestar
from litestar.config.compression import CompressionConfig
from litestar.datastructures import CacheControlHeader, MutableScopeHeaders, State
from litestar.static_files import create_static_files_router
from litestar.types import Message

from evalshelf import assets
from evalshelf.contracts import limits
from evalshelf.contracts.sign_in import PASSWORDS_ONLY, WaysIn
from evalshelf.settings import DEFAULT_URL
from evalshelf.store.database import Database
from evalshelf.web import credentials, errors, health, otlp, templating
from evalshelf.web.admission import Capacity
from evalshelf.web.api import routes as api
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC
from evalshelf.web.journal import Journal
from evalshelf.web.mcp import routes as mcp
from evalshelf.web.pages import routes as pages

_HEADERS = {
    "content-security-policy": "default-src 'self'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class _App(Litestar):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Keeps an escaped slash escaped while routing, since a run id may contain one."""
        if b"%" in (raw := scope.get("raw_path", b"")):
            segments = (unquote(segment) for segment in raw.decode("latin-1").split("/"))
            scope["path"] = "/".join(text.replace("%", "%25").replace("/", "%2F") for text in segments)
        if scope["type"] == "lifespan":
            return await super().__call__(scope, receive, send)
        with self.state.journal.entry(scope["method"]) as scope["entry"]:
            async with self.state.capacity.ticket() as scope["ticket"]:
                await super().__call__(scope, scope["ticket"].watching(receive), send)


async def _begin_answer(message: Message, scope: Any) -> None:
    if message["type"] == "http.response.start":
        entry, headers = scope["entry"], MutableScopeHeaders.from_message(message)
        entry.route, entry.status = scope.get("path_template") or entry.route, message["status"]
        for name, value in (*_HEADERS.items(), ("x-request-id", entry.id)):
            headers.setdefault(name, value)


def create_app(
    db: Database,
    lifespan: Sequence[Any] = (),
    capacity: Capacity | None = None,
    public_url: str = DEFAULT_URL,
    metrics_token: str = "",
    ways: WaysIn = PASSWORDS_ONLY,
) -> Litestar:
    """Takes a database that is migrated, and leaves it open."""
    meters = None
    if metrics_token:
        from evalshelf.web.meters import Meters

        meters = Meters(metrics_token)
    state = {"db": db, "capacity": capacity or Capacity(), "public_url": public_url, "meters": meters}
    cached = CacheControlHeader(max_age=86_400)
    static = create_static_files_router(
        "/static", [assets.STATIC], opt={"needs": PUBLIC}, cache_control=cached
    )
    return _App(
        [static, *health.ROUTES, *otlp.ROUTES, *mcp.ROUTES, *api.ROUTES, *pages.ROUTES],
        state=State(state | {"ways": ways, "journal": Journal([meters.count] if meters else [])}),
        lifespan=lifespan,
        request_class=Call,
        guards=[credentials.guard],
        exception_handlers={Exception: errors.answer},
        before_send=[_begin_answer],
        template_config=templating.config(),
        # Programs mostly sit near the server, where compressing a large pull costs more than it saves.
        compression_config=CompressionConfig(
            "gzip", gzip_compress_level=5, exclude=["^/api/", "^/v1/", "^/mcp", "woff2$"]
        ),
        request_max_body_size=limits.BODY_BYTES,
        multipart_form_part_limit=2 * limits.TRACE_SAMPLE,
        openapi_config=None,
        logging_config=None,
    )
