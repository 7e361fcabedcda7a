"""The connection to one endpoint, with its key, timeout, size cap and retries."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any

import httpx2
import tenacity

from evalshelf.contracts import limits
from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.validation import clean
from evalshelf.outbound.failures import CallFailed, EndpointUnusable
from evalshelf.rules.common.retries import policy
from evalshelf.rules.common.wording import shorten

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


def _was_never_sent(error: BaseException) -> bool:
    return isinstance(error, httpx2.ConnectError)


def _may_pass(response: httpx2.Response) -> bool:
    return response.status_code == 429 or response.is_server_error


class Connection:
    def __init__(self, endpoint: NewEndpoint, timeout: float, attempts: int = ATTEMPTS) -> None:
        self.endpoint, self._timeout, self._attempts = endpoint, timeout, attempts
        # Until the endpoint has answered once, not finding it means a wrong URL and not a crash.
        self.has_answered = False
        self._key = os.environ.get(endpoint.key_env or "", "").strip()
        if endpoint.key_env and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise EndpointUnusable(
                f"The key of the endpoint {endpoint.name} is missing: set {endpoint.key_env} where the server"
                " and its workers run."
            )
        signed = {"authorization": f"Bearer {self._key}"} if self._key else {}
        self.http = httpx2.AsyncClient(
            headers={"accept-encoding": "identity", **signed},
            timeout=None,
            follow_redirects=False,
            event_hooks={"response": [self._cap]},
        )

    async def send(
        self, method: str, url: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> httpx2.Response:
        """A successful response. A timeout is not tried again, since slowness is a result."""

        async def attempt() -> httpx2.Response:
            async with asyncio.timeout(self._timeout):
                response = await self.http.request(method, url, json=body, headers=headers)
            if not response.is_success:
                self._check_usable(response)
            return response

        try:
            retrying = tenacity.AsyncRetrying(**policy(self._attempts, _was_never_sent, _may_pass))
            response: httpx2.Response = await retrying(attempt)
        except TimeoutError:
            raise CallFailed(f"Timed out after {self._timeout:g} s") from None
        except httpx2.RequestError as error:
            failure = EndpointUnusable if _was_never_sent(error) and not self.has_answered else CallFailed
            cause = self._quote(str(error))
            raise failure(f"The connection to the endpoint {self.endpoint.name} failed: {cause}") from None
        if not response.is_success:
            raise CallFailed(self._refusal(response), response.status_code)
        self.has_answered = True
        return response

    def _check_usable(self, response: httpx2.Response) -> None:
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
                raise EndpointUnusable(
                    f"The endpoint {self.endpoint.name} {reason}. {self._refusal(response)}"
                )

    def _refusal(self, response: httpx2.Response) -> str:
        said = response.text
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            said = str(response.json()["error"]["message"])
        return f"HTTP {response.status_code}: {self._quote(said)}"

    def _quote(self, text: str) -> str:
        """Some servers repeat the key that they refuse."""
        hidden = text.replace(self._key, "[key]") if self._key else text
        return shorten(clean(" ".join(hidden.split())), 300) or "no message"

    async def _cap(self, response: httpx2.Response) -> None:
        if response.headers.get("content-encoding", "identity") != "identity":
            raise CallFailed(
                "The answer is compressed, which was not asked for and would evade the size cap."
            )
        response.stream = _Capped(response.stream)
