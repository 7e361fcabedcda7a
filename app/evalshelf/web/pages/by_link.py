"""The pages that one-time links open. Only a POST spends a link, since chat apps fetch what they are sent."""

from typing import Any

from litestar import Response, get, post
from litestar.response import Redirect, Template

from evalshelf.contracts.accounts import ChosenPassword, NewAccount
from evalshelf.contracts.errors import Invalid
from evalshelf.services.accounts import invitations, resets, sign_in
from evalshelf.services.common import links
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC
from evalshelf.web.pages.responses import plain_form, signed_in


async def _offer(call: Call) -> dict[str, Any]:
    invitation, has_account = await invitations.offered(call.db, call.link_token, call.ways)
    visitor = await sign_in.email_of(call.db, call.session_token)
    return {"invitation": invitation, "has_account": has_account, "visitor": visitor}


@get("/join", needs=PUBLIC)
async def join_page(request: Call) -> Template:
    return plain_form(request, "sign_in/join.html", **await _offer(request))


@post("/join", needs=PUBLIC)
async def join(request: Call) -> Response[Any]:
    offer, form = await _offer(request), await request.fields()
    home = links.home(offer["invitation"].tenant)
    if offer["has_account"]:
        await invitations.accept(request.db, request.link_token, request.session_token)
        return Redirect(home, status_code=303)
    try:
        new = form.into(NewAccount)
    except Invalid as error:
        return plain_form(request, "sign_in/join.html", form, error, **offer)
    return signed_in(
        request, await invitations.accept_as_new(request.db, request.link_token, new, request.ways), home
    )


@get("/reset", needs=PUBLIC)
async def reset_page(request: Call) -> Template:
    email = await resets.offered(request.db, request.link_token, request.ways)
    return plain_form(request, "sign_in/reset.html", email=email)


@post("/reset", needs=PUBLIC)
async def reset(request: Call) -> Response[Any]:
    email, form = await resets.offered(request.db, request.link_token, request.ways), await request.fields()
    try:
        new = form.into(ChosenPassword)
    except Invalid as error:
        return plain_form(request, "sign_in/reset.html", form, error, email=email)
    return signed_in(request, await resets.use(request.db, request.link_token, new, request.ways))


@get("/login/link", needs=PUBLIC)
async def link_page(request: Call) -> Template:
    return plain_form(
        request, "sign_in/link.html", email=await sign_in.offered(request.db, request.link_token)
    )


@post("/login/link", needs=PUBLIC)
async def log_in_by_link(request: Call) -> Redirect:
    return signed_in(request, await sign_in.with_link(request.db, request.link_token))
