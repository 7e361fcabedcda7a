"""Every page's handlers."""

from litestar.handlers import HTTPRouteHandler

from evalshelf.web.pages import (
    add_traces,
    agents,
    alerts,
    cases,
    classification,
    compare,
    consent,
    evaluators,
    jobs,
    judges,
    matrix,
    monitors,
    new_set,
    review,
    runs,
    sets,
    settings,
    sign_in,
    traces,
    upload_results,
    uploads,
)

_MODULES = (
    sign_in,
    consent,
    settings,
    sets,
    new_set,
    uploads,
    add_traces,
    cases,
    runs,
    upload_results,
    compare,
    matrix,
    jobs,
    judges,
    review,
    classification,
    evaluators,
    traces,
    monitors,
    alerts,
    agents,
)
ROUTES = [
    value for module in _MODULES for value in vars(module).values() if isinstance(value, HTTPRouteHandler)
]
