"""Asks a model behind an OpenAI-compatible API."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
import openai

from evalshelf.contracts import limits
from evalshelf.contracts.validation import clean
from evalshelf.outbound.failures import CallFailed
from evalshelf.outbound.line import Line
from evalshelf.rules.wording import shorten


@dataclass
class Completion:
    text: str
    tools: list[str]
    input_tokens: int
    output_tokens: int


class Model:
    def __init__(self, line: Line, name: str) -> None:
        self._line, self._name = line, name
        base = line.endpoint.url.rstrip("/").removesuffix("/chat/completions")
        # The line signs, times and repeats each request.
        self._client = openai.AsyncOpenAI(
            base_url=base, api_key="unused", http_client=line.http, max_retries=0, timeout=None
        )
        self._create = self._client.chat.completions.with_raw_response.create
        self._takes_extras = True

    async def names(self) -> list[str]:
        response = await self._call(self._client.models.with_raw_response.list)
        try:
            return [clean(model["id"]) for model in response.json()["data"]]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CallFailed("The answer is not a list of models. Does the URL end in /v1?") from None

    async def complete(self, messages: Any, **extras: Any) -> Completion:
        """`extras` are dropped for a server that refuses them, as older ones and reasoning models do."""
        create, extras = (
            partial(self._create, model=self._name, messages=messages),
            extras if self._takes_extras else {},
        )
        try:
            return _read(await self._call(partial(create, **extras)))
        except CallFailed as failure:
            if not extras or failure.status not in (400, 422):
                raise
        response = await self._call(create)
        self._takes_extras = False
        return _read(response)

    async def _call(self, request: Callable[[], Awaitable[Any]]) -> httpx2.Response:
        async def send() -> httpx2.Response:
            try:
                response: httpx2.Response = (await request()).http_response
            except openai.APIStatusError as error:
                response = error.response
            except openai.APIConnectionError as error:
                raise error.__cause__ or error from None
            return response

        return await self._line.call(send)


def _read(response: httpx2.Response) -> Completion:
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
