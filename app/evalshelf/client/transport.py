"""Sends requests, with retries where a repeat is safe."""

import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import count
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import httpx
import tenacity

from evalshelf.client.request import Request, given
from evalshelf.contracts.base import API, Page
from evalshelf.contracts.errors import Invalid, Unreachable
from evalshelf.rules.backoff import delay

P = ParamSpec("P")
T = TypeVar("T")
DEFAULT_URL = "http://127.0.0.1:4318"
_PASSING = (429, 502, 503, 504)


def _setting(name: str, value: str | None) -> str | None:
    found = value or os.environ.get(f"EVALSHELF_{name}") or os.environ.get(f"SIGNALDB_{name}") or ""
    if not (found.isascii() and found.strip().isprintable()):
        raise Invalid(f"EVALSHELF_{name} has a character that cannot be sent.")
    return found.strip() or None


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
        self.url = (_setting("URL", url) or DEFAULT_URL).rstrip("/").removesuffix(API)
        if not self.url.lower().startswith(("http://", "https://")):
            raise Invalid(f"The URL must start with http:// or https://, as in {DEFAULT_URL}.")
        key = _setting("API_KEY", api_key)
        headers = {
            "Authorization": key and f"Bearer {key}",
            "X-Tenant-ID": _setting("TENANT_ID", tenant_id),
            "X-Dataset-ID": _setting("DATASET_ID", dataset_id),
        }
        self._retries = retries
        try:
            self._open(base_url=self.url + API, headers=given(**headers), timeout=timeout)
        except httpx.InvalidURL as error:
            raise Invalid(f"The URL is not valid: {error}.") from None

    def _open(self, **options: Any) -> None:
        raise NotImplementedError

    def _policy(self, request: Request[Any]) -> dict[str, Any]:
        repeatable = request.method == "GET" or request.repeatable

        def is_worth_repeating(state: Any) -> bool:
            if error := state.outcome.exception():
                never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                return never_sent or (repeatable and isinstance(error, httpx.TransportError))
            return repeatable and state.outcome.result().status_code in _PASSING

        def wait(state: Any) -> float:
            headers = {} if state.outcome.failed else state.outcome.result().headers
            return delay(state.attempt_number, headers.get("retry-after"))

        return {
            "retry": is_worth_repeating,
            "wait": wait,
            "stop": tenacity.stop_after_attempt(self._retries + 1),
            "retry_error_callback": lambda state: state.outcome.result(),
        }

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            raise Unreachable(f"Cannot reach {self.url}: {str(error) or type(error).__name__}") from error


class Blocking(_Connection):
    def _open(self, **options: Any) -> None:
        self._http = httpx.Client(**options)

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
    def _open(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(**options)

    async def _send(self, request: Request[T]) -> T:
        retrying = tenacity.AsyncRetrying(**self._policy(request))
        with self._reaching():
            response: httpx.Response = await retrying(self._http.request, **request.arguments())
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


class operation(Generic[P, T]):
    """Makes a function that describes a request into a method: plain on Client, awaited on AsyncClient."""

    def __init__(self, build: Callable[Concatenate[Any, P], Request[T]]) -> None:
        self.build = build

    @overload
    def __get__(self, client: Blocking, owner: Any) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: Any) -> Callable[P, Coroutine[Any, Any, T]]: ...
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
