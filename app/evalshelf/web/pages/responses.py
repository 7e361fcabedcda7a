"""The ways in which a page's handler answers."""

import json
from functools import partial
from typing import Any
from urllib.parse import quote

from litestar import Response
from litestar.datastructures import Cookie
from litestar.response import Redirect, Template

from evalshelf.contracts.errors import EvalshelfError
from evalshelf.rules.common import redirects
from evalshelf.services.common import callers, links
from evalshelf.services.watching import alerts
from evalshelf.web.call import Call
from evalshelf.web.credentials import session_cookies
from evalshelf.web.form import Form

READ, WRITE, TRACES, ADMIN = ["evals:read"], ["evals:write"], ["traces:read"], ["admin"]


def fragment(call: Call, template: str, /, **context: Any) -> Template:
    caller = call.caller
    shared = {
        "call": call,
        # Not `caller`, which Jinja keeps for call blocks.
        "me": caller,
        "may": caller.may,
        "url": partial(links.page, caller),
        "api_url": partial(links.api, caller),
    }
    return Template(template, context=shared | context, status_code=200)


async def page(call: Call, template: str, /, **context: Any) -> Template:
    db, caller = call.db, call.caller
    async with db.read():
        frame = {
            "places": await callers.places(db, caller),
            "open_alerts": await alerts.count_open(db, caller),
        }
    return fragment(call, template, **frame, **context)


def plain_form(
    call: Call, template: str, form: Form | None = None, error: EvalshelfError | None = None, **context: Any
) -> Template:
    """For those who are not signed in. It works without scripts, so an error draws the page again."""
    headers = {"Retry-After": str(error.retry_after)} if error and error.retry_after else {}
    context |= {"call": call, "form": form or Form(), "error": error and call.entry.fail(error)}
    return Template(template, context=context, status_code=error.status if error else 200, headers=headers)


def signed_in(call: Call, session: str, wanted: str = "") -> Redirect:
    target = redirects.on_this_server(wanted, otherwise="/evals/sets")
    return Redirect(target, status_code=303, cookies=session_cookies(call, session))


def ask(question: str, yes: str) -> Response[str]:
    """Changes nothing. If the person says yes, the page sends the same request again, as confirmed."""
    headers = {"HX-Trigger": json.dumps({"ask": {"question": question, "yes": yes}}), "HX-Reswap": "none"}
    return Response("", status_code=200, media_type="text/html", headers=headers)


def done(message: str, go_to: str | None = None) -> Response[str]:
    """Reloads the page or opens another, which then shows the message."""
    headers = {"HX-Redirect": go_to} if go_to else {"HX-Refresh": "true"}
    flash = Cookie("evalshelf_flash", value=quote(message[:300], safe=""), max_age=30)
    return Response("", status_code=200, media_type="text/html", headers=headers, cookies=[flash])
