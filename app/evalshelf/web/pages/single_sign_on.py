"""To the identity provider, and back."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from typing import Any

from litestar import Response, get
from litestar.datastructures import Cookie
from litestar.response import Redirect

from evalshelf.contracts.errors import Forbidden, NotFound, Unauthorized, Unavailable
from evalshelf.contracts.sign_in import Attempt, Provider
from evalshelf.services.accounts import single_sign_on
from evalshelf.services.common import links
from evalshelf.web.call import Call
from evalshelf.web.credentials import PUBLIC
from evalshelf.web.pages.responses import plain_form, signed_in

_START, _BACK, _COOKIE = "/login/oidc", "/login/oidc/callback", "evalshelf_sign_in"
_MINUTES_AT_PROVIDER = 15


def _provider(call: Call) -> Provider:
    if call.ways.provider is None:
        raise NotFound("Single sign-on is not set up here.")
    return call.ways.provider


def _cookie(call: Call, value: str | None) -> Cookie:
    """It ties the attempt to this browser, and lets any server finish it."""
    max_age, secure = _MINUTES_AT_PROVIDER * 60 if value else 0, call.scope["scheme"] == "https"
    return Cookie(_COOKIE, path=_START, value=value, max_age=max_age, httponly=True, secure=secure)


@get(_START, needs=PUBLIC)
async def go_to_provider(request: Call) -> Response[Any]:
    wanted = request.query_params.get("next", "")
    try:
        url, attempt = await single_sign_on.begin(_provider(request), request.in_public(_BACK))
    except Unavailable as error:
        return plain_form(request, "sign_in/login.html", error=error, wanted=wanted)
    kept = ".".join(urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in (*attempt, wanted))
    return Redirect(url, status_code=303, cookies=[_cookie(request, kept)])


@get(_BACK, needs=PUBLIC)
async def come_back(request: Call) -> Response[Any]:
    provider, query = _provider(request), request.query_params
    attempt, wanted = _kept(request)
    try:
        if attempt is None or not hmac.compare_digest(
            attempt.state.encode(), query.get("state", "").encode()
        ):
            raise Unauthorized("This sign-in was not started in this browser, or took too long. Try again.")
        if "error" in query or not query.get("code"):
            raise Unauthorized(
                f"The provider did not sign you in: {query.get('error', 'it sent no code')[:80]}."
            )
        back = request.in_public(_BACK)
        admitted = await single_sign_on.finish(request.db, provider, back, query["code"], attempt)
    except (Unauthorized, Forbidden, Unavailable) as error:
        return plain_form(request, "sign_in/login.html", error=error, wanted=wanted)
    # An invitation's own link has just been spent.
    target = links.home(admitted.invited_to) if admitted.invited_to else wanted
    answer = signed_in(request, admitted.session, target)
    answer.set_cookie(_cookie(request, None))
    return answer


def _kept(call: Call) -> tuple[Attempt | None, str]:
    with suppress(ValueError):
        parts = call.cookies.get(_COOKIE, "").split(".")
        state, nonce, verifier, wanted = (urlsafe_b64decode(f"{part}==").decode() for part in parts)
        if state and nonce and verifier:
            return Attempt(state, nonce, verifier), wanted
    return None, ""
