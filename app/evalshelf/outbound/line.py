"""The connection to one endpoint, with its key, timeout, size cap and retries."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

import httpx2

from evalshelf.contracts import limits
from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.validation import clean
from evalshelf.outbound.failures import CallFailed, Hopeless
from evalshelf.rules.backoff import delay
from evalshelf.rules.wording import shorten

ATTEMPTS = 4
# Gateways say this with 400 as often as with 404.
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model|model.{0,100}(not found|not exist)|not a valid model",
    re.I,
)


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


class Line:
    def __init__(self, endpoint: NewEndpoint, timeout: float, attempts: int = ATTEMPTS) -> None:
        self.endpoint, self._timeout, self._attempts = endpoint, timeout, attempts
        # Until the endpoint has answered once, not finding it means a wrong URL and not a crash.
        self.has_answered = False
        self._key = os.environ.get(endpoint.key_env or "", "").strip()
        if endpoint.key_env and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise Hopeless(
                f"The key of the endpoint {endpoint.name} is missing: set {endpoint.key_env} where the server"
                " and its workers run."
            )
        hooks: Any = {"request": [self._sign], "response": [self._cap]}
        self.http = httpx2.AsyncClient(timeout=None, follow_redirects=False, event_hooks=hooks)

    async def call(self, send: Callable[[], Awaitable[httpx2.Response]]) -> httpx2.Response:
        """A successful response. A timeout is not tried again, since slowness is a result."""
        for attempt in count(1):
            is_last = attempt == self._attempts
            try:
                async with asyncio.timeout(self._timeout):
                    response = await send()
            except TimeoutError:
                raise CallFailed(f"Timed out after {self._timeout:g} s") from None
            except httpx2.RequestError as error:
                never_sent = isinstance(error, httpx2.ConnectError)
                if never_sent and not is_last:
                    await asyncio.sleep(delay(attempt))
                    continue
                message = (
                    f"The connection to the endpoint {self.endpoint.name} failed: {self._quote(str(error))}"
                )
                raise (Hopeless if never_sent and not self.has_answered else CallFailed)(message) from None
            if response.is_success:
                self.has_answered = True
                break
            self._give_up_if_hopeless(response)
            if is_last or not (response.status_code == 429 or response.is_server_error):
                raise CallFailed(self._refusal(response), response.status_code)
            await asyncio.sleep(delay(attempt, response.headers.get("retry-after")))
        return response

    def _give_up_if_hopeless(self, response: httpx2.Response) -> None:
        status, is_model = response.status_code, self.endpoint.kind == "openai"
        text = response.text[:2000]
        key = f"the key in {self.endpoint.key_env}" if self._key else "a call without a key"
        reasons = {
            f"refused {key}": status == 401 or (status == 403 and not self.has_answered),
            "does not know this model": is_model and status < 500 and _NO_SUCH_MODEL.search(text),
            "has no quota left": is_model and "insufficient_quota" in text,
            "redirects, which is not followed": 300 <= status < 400 and not self.has_answered,
            f"has a wrong URL{' or model' if is_model else ''}": status in (404, 405)
            and not self.has_answered,
        }
        for reason, applies in reasons.items():
            if applies:
                raise Hopeless(f"The endpoint {self.endpoint.name} {reason}. {self._refusal(response)}")

    def _refusal(self, response: httpx2.Response) -> str:
        said = response.text
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            said = str(response.json()["error"]["message"])
        return f"HTTP {response.status_code}: {self._quote(said)}"

    def _quote(self, text: str) -> str:
        """Some servers repeat the key that they refuse."""
        hidden = text.replace(self._key, "[key]") if self._key else text
        return shorten(clean(" ".join(hidden.split())), 300) or "no message"

    async def _sign(self, request: httpx2.Request) -> None:
        """Replaces whatever the openai package took from the environment, which is not for every endpoint."""
        for name in ("authorization", "openai-organization", "openai-project"):
            request.headers.pop(name, None)
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
        request.headers["accept-encoding"] = "identity"

    async def _cap(self, response: httpx2.Response) -> None:
        if response.headers.get("content-encoding", "identity") != "identity":
            raise CallFailed(
                "The answer is compressed, which was not asked for and would evade the size cap."
            )
        response.stream = _Capped(response.stream)
