"""The HTTP client of one endpoint, with its key, its proxy and the cap on an answer's size."""

import os
from collections.abc import AsyncIterator
from typing import Any
from urllib.request import getproxies

import httpx2

from evalshelf.contracts import limits
from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.validation import clean
from evalshelf.outbound.failures import CallFailed, EndpointUnusable, Garbled
from evalshelf.rules.common.proxies import Proxy, proxy_for
from evalshelf.rules.common.wording import shorten

_CONNECT_SECONDS = 10


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > limits.ANSWER_BYTES:
                raise CallFailed(limits.ANSWER_TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _cap(response: httpx2.Response) -> None:
    if response.headers.get("content-encoding", "identity") != "identity":
        raise Garbled("The answer is compressed, which was not asked for and would evade the size cap.")
    response.stream = _Capped(response.stream)


def key_of(endpoint: NewEndpoint) -> str:
    """Empty if it has none."""
    key = os.environ.get(endpoint.key_env or "", "").strip()
    if endpoint.key_env and not (key and key.isascii() and key.isprintable()):
        raise EndpointUnusable(
            f"The key of the endpoint {endpoint.name} is missing: set {endpoint.key_env} where the server"
            " and its workers run."
        )
    return key


def client_through(proxy: Proxy | None, timeout: float, **options: Any) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        # Well before the call's own, since a host that cannot be reached is no slow answer.
        timeout=httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, timeout / 2)),
        transport=httpx2.AsyncHTTPTransport(proxy=proxy.url if proxy else None),
        follow_redirects=False,
        **options,
    )


class Wire:
    def __init__(self, endpoint: NewEndpoint, timeout: float) -> None:
        self._key = key_of(endpoint)
        header = (endpoint.key_header or "authorization").lower()
        signed = {header: f"Bearer {self._key}" if header == "authorization" else self._key}
        self.proxy = proxy_for(endpoint.url, getproxies())
        headers = {"accept-encoding": "identity", **(signed if self._key else {})}
        self.http = client_through(self.proxy, timeout, headers=headers, event_hooks={"response": [_cap]})

    def quote(self, text: str) -> str:
        """Some servers repeat the key that they refuse."""
        hidden = text.replace(self._key, "[key]") if self._key else text
        return shorten(clean(" ".join(hidden[:5000].split())), 300) or "no message"
