"""The page on which a person lets an MCP client read in their name."""

from urllib.parse import urlsplit

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.oauth import ConsentRequest
from evalshelf.services.accounts import oauth
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import page


@get("/consent", needs=["person"])
async def consent_page(request: Call) -> Template:
    asked = request.query(ConsentRequest)
    name, back = await oauth.asker(request.db, asked), urlsplit(asked.redirect_uri)
    return await page(request, "sign_in/consent.html", asked=asked, name=name, back=back)


@post("/consent", needs=["person"], status_code=200)
async def consent(request: Call) -> Response[str]:
    allow = (await request.fields()).text("answer") == "allow"
    back = await oauth.answer(request.db, request.caller, request.query(ConsentRequest), allow)
    return Response("", media_type="text/html", headers={"HX-Redirect": back})
