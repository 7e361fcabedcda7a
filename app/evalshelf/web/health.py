"""For those who run the server. Both answer when it is busy, or a balancer would overload the next one."""

from litestar import Response, get

from evalshelf.contracts.errors import NotFound
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC


@get("/healthz", needs=PUBLIC, always=True)
async def health(request: Call) -> dict[str, str]:
    await request.db.ping()
    return {"status": "ok"}


@get("/metrics", needs=PUBLIC, always=True)
async def metrics(request: Call) -> Response[bytes]:
    if (meters := request.app.state.meters) is None:
        raise NotFound("Metrics are served only if EVALSHELF_METRICS_TOKEN is set.")
    shown = await meters.shown_to(request.db, request.bearer)
    return Response(shown, headers={"Content-Type": meters.media_type})


ROUTES = [health, metrics]
