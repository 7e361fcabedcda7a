"""Signing in and out, and the first person's sign-up."""

from typing import Any

from litestar import Response, get, post
from litestar.response import Redirect, Template

from evalshelf.contracts.accounts import Credentials, FirstPerson, FirstUser
from evalshelf.contracts.errors import Forbidden, Invalid, RateLimited, Unauthorized
from evalshelf.contracts.roles import DEFAULT
from evalshelf.contracts.runs import RunQuery
from evalshelf.services.accounts import operator, setup, sign_in
from evalshelf.services.common import links
from evalshelf.services.runs import runs
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC, session_cookies
from evalshelf.web.pages.responses import plain_form, signed_in


@get("/login", needs=PUBLIC)
async def login_page(request: Call) -> Template:
    return plain_form(request, "sign_in/login.html", no_users=await setup.awaits_first_user(request.db))


@post("/login", needs=PUBLIC)
async def log_in(request: Call) -> Response[Any]:
    form = await request.fields()
    try:
        token = await sign_in.sign_in(request.db, form.into(Credentials), request.address, request.ways)
    except (Invalid, Unauthorized, Forbidden, RateLimited) as error:
        return plain_form(request, "sign_in/login.html", form, error)
    return signed_in(request, token, request.query_params.get("next", ""))


# Anyone may end their own session, even one whose user has lost every tenant.
@post("/logout", needs=PUBLIC)
async def log_out(request: Call) -> Redirect:
    await sign_in.sign_out(request.db, request.session_token)
    return Redirect("/login", status_code=303, cookies=session_cookies(request, None))


@get("/setup", needs=PUBLIC)
async def setup_page(request: Call) -> Template:
    await setup.check_link(request.db, request.link_token)
    return plain_form(request, "sign_in/setup.html")


@post("/setup", needs=PUBLIC)
async def set_up(request: Call) -> Response[Any]:
    form = await request.fields()
    try:
        person = form.into(FirstUser) if request.ways.passwords else form.into(FirstPerson)
    except Invalid as error:
        return plain_form(request, "sign_in/setup.html", form, error)
    token, dataset = await setup.complete(request.db, request.link_token, person)
    # A set that has runs, as the demo's has, shows most.
    admin = await operator.as_admin(request.db, DEFAULT, dataset)
    newest = (await runs.page(request.db, admin, RunQuery(limit=1))).results
    target = links.page(admin, "/evals/sets", *(run.set for run in newest if run.set_exists))
    return signed_in(request, token, target)
