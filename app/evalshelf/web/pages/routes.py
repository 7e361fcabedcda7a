"""Every page's handlers."""

from litestar.handlers import HTTPRouteHandler

from evalshelf.web.pages import (
    account,
    add_traces,
    agents,
    alerts,
    by_link,
    cases,
    classification,
    compare,
    consent,
    evaluators,
    jobs,
    judges,
    matrix,
    members,
    monitors,
    new_set,
    review,
    runs,
    sets,
    settings,
    sign_in,
    single_sign_on,
    traces,
    upload_results,
    uploads,
)

_MODULES = (
    sign_in,
    single_sign_on,
    by_link,
    account,
    consent,
    settings,
    members,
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
