"""Signing in and out, and the first person's sign-up."""

import re
from typing import Any

from litestar import Response, get, post
from litestar.response import Redirect, Template

from evalshelf.contracts.accounts import Credentials, FirstUser
from evalshelf.contracts.errors import EvalshelfError, Invalid, RateLimited, Unauthorized
from evalshelf.contracts.roles import DEFAULT
from evalshelf.contracts.runs import RunQuery
from evalshelf.services.accounts import operator, sign_in
from evalshelf.services.common import links
from evalshelf.services.runs import runs
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC, SESSION_COOKIE, session_cookies
from evalshelf.web.form import Form


def _form(
    call: Call, template: str, form: Form, error: EvalshelfError | None = None, **context: Any
) -> Template:
    """These forms work without scripts, so an error draws the page again."""
    headers = {"Retry-After": str(error.retry_after)} if error and error.retry_after else {}
    context |= {"call": call, "form": form, "error": error}
    return Template(template, context=context, status_code=error.status if error else 200, headers=headers)


@get("/login", needs=PUBLIC)
async def login_page(request: Call) -> Template:
    return _form(request, "sign_in/login.html", Form(), no_users=await sign_in.awaits_first_user(request.db))


@post("/login", needs=PUBLIC)
async def log_in(request: Call) -> Response[Any]:
    form = await request.fields()
    try:
        token = await sign_in.sign_in(
            request.db, form.into(Credentials), request.client.host if request.client else ""
        )
    except (Invalid, Unauthorized, RateLimited) as error:
        return _form(request, "sign_in/login.html", form, error, no_users=False)
    # Only a path on this server: "//host" and "/\host" lead elsewhere.
    wanted = request.query_params.get("next", "")
    target = wanted if re.fullmatch(r"/(?![/\\])[!-~]*", wanted) else "/evals/sets"
    return Redirect(target, status_code=303, cookies=session_cookies(request, token))


# Anyone may end their own session, even one whose user has lost every tenant.
@post("/logout", needs=PUBLIC)
async def log_out(request: Call) -> Redirect:
    await sign_in.sign_out(request.db, request.cookies.get(SESSION_COOKIE, ""))
    return Redirect("/login", status_code=303, cookies=session_cookies(request, None))


@get("/setup", needs=PUBLIC)
async def setup_page(request: Call) -> Template:
    await sign_in.check_setup_link(request.db, request.query_params.get("token", ""))
    return _form(request, "sign_in/setup.html", Form())


@post("/setup", needs=PUBLIC)
async def set_up(request: Call) -> Response[Any]:
    form, link = await request.fields(), request.query_params.get("token", "")
    try:
        token, dataset = await sign_in.complete_setup(request.db, link, form.into(FirstUser))
    except Invalid as error:
        return _form(request, "sign_in/setup.html", form, error)
    # A set that has runs, as the demo's has, shows most.
    admin = await operator.as_admin(request.db, DEFAULT, dataset)
    newest = (await runs.page(request.db, admin, RunQuery(limit=1))).results
    target = links.page(admin, "/evals/sets", *(run.set for run in newest if run.set_exists))
    return Redirect(target, status_code=303, cookies=session_cookies(request, token))
