"""Asks a model behind an OpenAI-compatible API."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from evalshelf.contracts import limits
from evalshelf.contracts.validation import clean
from evalshelf.outbound.failures import CallFailed
from evalshelf.rules.common.wording import shorten

if TYPE_CHECKING:
    import httpx2

    from evalshelf.outbound.connection import Connection


@dataclass
class Completion:
    text: str
    tools: list[str]
    input_tokens: int
    output_tokens: int


class Model:
    def __init__(self, connection: "Connection", name: str) -> None:
        self._connection, self._name = connection, name
        self._takes_extras = True

    async def names(self) -> list[str]:
        response = await self._connection.send("GET", self._url("models"))
        try:
            return [clean(model["id"]) for model in response.json()["data"]]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CallFailed("The answer is not a list of models. Does the URL end in /v1?") from None

    async def complete(self, messages: Any, **extras: Any) -> Completion:
        """`extras` are dropped for a server that refuses them, as older ones and reasoning models do."""
        url, body = self._url("chat/completions"), {"model": self._name, "messages": messages}
        extras = extras if self._takes_extras else {}
        try:
            return _read(await self._connection.send("POST", url, body | extras))
        except CallFailed as failure:
            if not extras or failure.status not in (400, 422):
                raise
        response = await self._connection.send("POST", url, body)
        self._takes_extras = False
        return _read(response)

    def _url(self, operation: str) -> str:
        """A query, such as a gateway's API version, stays."""
        base = urlsplit(self._connection.endpoint.url)
        root = base.path.rstrip("/").removesuffix("/chat/completions")
        return base._replace(path=f"{root}/{operation}").geturl()


def _read(response: "httpx2.Response") -> Completion:
    try:
        body = response.json()
        message = body["choices"][0]["message"]
        text = message.get("content") or message.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text)
        tools = [clean(call["function"]["name"]) for call in message.get("tool_calls") or []]
        return Completion(clean(text), tools, *(_tokens(body, kind) for kind in ("prompt", "completion")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CallFailed(
            f"The answer is not a chat completion: {shorten(clean(response.text), 200)}"
        ) from None


def _tokens(body: Any, kind: str) -> int:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        return min(max(int(body["usage"][f"{kind}_tokens"]), 0), limits.MAX_INT)
    return 0
