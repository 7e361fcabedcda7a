"""Sends requests, with retries where a repeat is safe."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import count
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload
from urllib.request import getproxies

import httpx2
import tenacity

from evalshelf.client.request import Request, given
from evalshelf.contracts.base import API, Page
from evalshelf.contracts.errors import Invalid, Unreachable
from evalshelf.rules.common.proxies import proxy_for
from evalshelf.rules.common.retries import policy
from evalshelf.settings import DEFAULT_URL, Settings

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
_PASSING = (429, 502, 503, 504)


def _sendable(name: str, value: str | None) -> str | None:
    text = value or ""
    if not (text.isascii() and text.strip().isprintable()):
        raise Invalid(f"EVALSHELF_{name} has a character that cannot be sent.")
    return text.strip() or None


class _Connection:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        tenant_id: str | None = None,
        dataset_id: str | None = None,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        """What is left out comes from EVALSHELF_URL, EVALSHELF_API_KEY and so on."""
        settings = Settings()
        self.url = (_sendable("URL", url or settings.url) or DEFAULT_URL).rstrip("/").removesuffix(API)
        if not self.url.lower().startswith(("http://", "https://")):
            raise Invalid(f"The URL must start with http:// or https://, as in {DEFAULT_URL}.")
        key = _sendable("API_KEY", api_key or settings.api_key)
        headers = {
            "Authorization": key and f"Bearer {key}",
            "X-Tenant-ID": _sendable("TENANT_ID", tenant_id or settings.tenant_id),
            "X-Dataset-ID": _sendable("DATASET_ID", dataset_id or settings.dataset_id),
        }
        self._retries = retries
        try:
            self._proxy = proxy_for(self.url, getproxies())
            proxy = self._proxy.url if self._proxy else None
            self._open(proxy, base_url=self.url + API, headers=given(**headers), timeout=timeout)
        except (httpx2.InvalidURL, ValueError) as error:
            raise Invalid(f"The URL is not valid: {error}.") from None

    def _open(self, proxy: str | None, **options: Any) -> None:
        raise NotImplementedError

    def _policy(self, request: Request[Any]) -> dict[str, Any]:
        repeatable = request.method == "GET" or request.repeatable

        def after_error(error: BaseException) -> bool:
            never_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            return never_sent or (repeatable and isinstance(error, httpx2.TransportError))

        return policy(
            self._retries + 1, after_error, lambda response: repeatable and response.status_code in _PASSING
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx2.RequestError as error:
            way = f" through {self._proxy.name}" if self._proxy else ""
            raise Unreachable(
                f"Cannot reach {self.url}{way}: {str(error) or type(error).__name__}"
            ) from error


class Blocking(_Connection):
    def _open(self, proxy: str | None, **options: Any) -> None:
        self._http = httpx2.Client(transport=httpx2.HTTPTransport(proxy=proxy), **options)

    def _send(self, request: Request[T]) -> T:
        with self._reaching():
            response = tenacity.Retrying(**self._policy(request))(self._http.request, **request.arguments())
        return request.read(response)

    def _each(self, request: Request[Page[T]]) -> Iterator[T]:
        for number in count(1):
            page = self._send(request.on_page(number))
            yield from page.results
            if page.next is None:
                return

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Awaiting(_Connection):
    def _open(self, proxy: str | None, **options: Any) -> None:
        self._http = httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(proxy=proxy), **options)

    async def _send(self, request: Request[T]) -> T:
        retrying = tenacity.AsyncRetrying(**self._policy(request))
        with self._reaching():
            response: httpx2.Response = await retrying(self._http.request, **request.arguments())
        return request.read(response)

    async def _each(self, request: Request[Page[T]]) -> AsyncIterator[T]:
        for number in count(1):
            page = await self._send(request.on_page(number))
            for item in page.results:
                yield item
            if page.next is None:
                return

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _bound(build: Callable[..., Request[Any]], client: Any, sender: str) -> Callable[..., Any]:
    if client is None:
        return build
    method = build.__get__(client)
    return wraps(method)(lambda *args, **options: getattr(client, sender)(method(*args, **options)))


class operation(Generic[P, T_co]):
    """Makes a function that describes a request into a method: plain on Client, awaited on AsyncClient."""

    def __init__(self, build: Callable[Concatenate[Any, P], Request[T_co]]) -> None:
        self.build = build

    @overload
    def __get__(self, client: Blocking, owner: Any) -> Callable[P, T_co]: ...
    @overload
    def __get__(self, client: Awaiting, owner: Any) -> Callable[P, Coroutine[Any, Any, T_co]]: ...
    def __get__(self, client: Any, owner: Any) -> Any:
        return _bound(self.build, client, "_send")


class every_page(Generic[P, T]):
    """The iterator over all results of a paged operation."""

    def __init__(self, paged: operation[P, Page[T]]) -> None:
        self.build = paged.build

    @overload
    def __get__(self, client: Blocking, owner: Any) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: Awaiting, owner: Any) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, client: Any, owner: Any) -> Any:
        return _bound(self.build, client, "_each")
