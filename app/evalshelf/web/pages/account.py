"""A person's own account."""

from litestar import Response, delete, get, post
from litestar.response import Template

from evalshelf.contracts.accounts import NameChange, PasswordChange
from evalshelf.services.accounts import oauth, own_account
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import done, page

PERSON = ["person"]


@get("/account", needs=PERSON)
async def account_page(request: Call) -> Template:
    db, caller = request.db, request.caller
    account = await own_account.shown(db, caller, request.session_token, request.ways)
    return await page(
        request, "settings/account.html", account=account, apps=await oauth.connected(db, caller)
    )


@post("/account/name", needs=PERSON)
async def rename(request: Call) -> Response[str]:
    await own_account.rename(request.db, request.caller, (await request.fields()).into(NameChange))
    return done("Saved your name.")


@post("/account/password", needs=PERSON)
async def change_password(request: Call) -> Response[str]:
    change = (await request.fields()).into(PasswordChange)
    await own_account.change_password(
        request.db, request.caller, request.session_token, change, request.address, request.ways
    )
    return done("Changed your password. Your other sessions and connected apps have ended.")


@delete("/account/sessions", needs=PERSON, status_code=200)
async def end_other_sessions(request: Call) -> Response[str]:
    await own_account.end_other_sessions(request.db, request.caller, request.session_token)
    return done("Signed out everywhere else.")


@delete("/settings/apps/{grant_id:str}", needs=PERSON, status_code=200)
async def disconnect(request: Call) -> Response[str]:
    await oauth.disconnect(request.db, request.caller, request.number("grant_id"))
    return done("Disconnected the app.")
