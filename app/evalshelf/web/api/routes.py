"""Every API endpoint, grouped under its module's title, and the reference that describes them."""

from functools import cache
from typing import Any

from litestar import get
from litestar.response import Template

from evalshelf.web.api import (
    cases,
    classification,
    compare,
    evaluators,
    jobs,
    judges,
    openapi,
    runs,
    scores,
    sets,
    traces,
    watching,
)
from evalshelf.web.api.endpoint import Endpoint
from evalshelf.web.credentials import PUBLIC

GROUPS = {
    str(module.__doc__): [value for value in vars(module).values() if isinstance(value, Endpoint)]
    for module in (
        sets,
        cases,
        runs,
        compare,
        jobs,
        judges,
        scores,
        evaluators,
        classification,
        traces,
        watching,
    )
}


@cache
def _document() -> dict[str, Any]:
    return openapi.document(GROUPS)


@get("/openapi.json", needs=PUBLIC)
async def openapi_document() -> dict[str, Any]:
    return _document()


@get("/docs", needs=PUBLIC)
async def reference() -> Template:
    return Template("reference.html", context={"api": _document()})


ROUTES = [
    openapi_document,
    reference,
    *(endpoint.handler() for group in GROUPS.values() for endpoint in group),
]
