"""OpenID Connect's code flow, through Authlib. Loaded at the first sign-in."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any, cast
from urllib.request import getproxies

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from joserfc.errors import JoseError

from evalshelf.contracts.errors import Unauthorized, Unavailable
from evalshelf.contracts.sign_in import Attempt, Provider
from evalshelf.rules.common import vouching
from evalshelf.rules.common.proxies import proxy_for
from evalshelf.rules.common.wording import printable, shorten

# So that a key which the provider withdraws soon ends here too.
_KEPT_SECONDS = 300
_WAIT_SECONDS, _CLOCK_SKEW_SECONDS = 20, 30


class _Client(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client


@lru_cache(maxsize=1)
def _client(provider: Provider, _period: float) -> _Client:
    proxy = proxy_for(provider.issuer, getproxies())
    return _Client(
        FrameworkIntegration("provider"),
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email profile",
            "code_challenge_method": "S256",
            "timeout": _WAIT_SECONDS,
            "trust_env": False,
            "proxy": proxy.url if proxy else None,
            "verify": httpx2.create_ssl_context(),
        },
    )


@asynccontextmanager
async def _asking(provider: Provider) -> AsyncIterator[_Client]:
    client = _client(provider, time.monotonic() // _KEPT_SECONDS)
    try:
        async with asyncio.timeout(_WAIT_SECONDS):
            try:
                await client.load_server_metadata()
            except AuthlibBaseError as error:
                raise Unavailable(
                    f"EVALSHELF_OIDC_ISSUER is not the provider's issuer: {_why(error)}"
                ) from None
            yield client
    except (AuthlibBaseError, JoseError) as error:
        raise Unauthorized(f"The provider's answer was not accepted: {_why(error)}") from None
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        raise Unavailable(f"The identity provider answered {status} at {error.request.url}.") from None
    except (httpx2.HTTPError, TimeoutError) as error:
        cause = str(error) or "timed out"
        raise Unavailable(f"The identity provider {provider.issuer} cannot be reached: {cause}.") from None
    except (ValueError, RuntimeError):
        raise Unavailable(f"{provider.issuer} does not answer as an OpenID Connect provider does.") from None


def _why(error: AuthlibBaseError | JoseError) -> str:
    return shorten(printable(str(error).strip(": ")), 300)


async def begin(provider: Provider, back_to: str) -> tuple[str, Attempt]:
    """Where the browser goes, and what it must keep until it is back."""
    async with _asking(provider) as client:
        made = await client.create_authorization_url(back_to)
    return made["url"], Attempt(made["state"], made["nonce"], made["code_verifier"])


async def claims(provider: Provider, back_to: str, code: str, attempt: Attempt) -> dict[str, Any]:
    """Of an ID token whose signature, issuer, audience, time and nonce hold."""
    async with _asking(provider) as client:
        methods = client.server_metadata.get("token_endpoint_auth_methods_supported") or ()
        if "client_secret_post" in methods and "client_secret_basic" not in methods:
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        token = await client.fetch_access_token(back_to, code=code, code_verifier=attempt.verifier)
        found = await client.parse_id_token(token, attempt.nonce, leeway=_CLOCK_SKEW_SECONDS)
        if found is None:
            raise Unauthorized("The provider sent no ID token. Allow this client the scope openid.")
        if vouching.says_enough(found) or "userinfo_endpoint" not in client.server_metadata:
            return cast(dict[str, Any], found)
        # An address and its proof must come from one place.
        own = await client.userinfo(token=dict(token) | {"userinfo": found})
        return {"name": found.get("name"), **own}
