"""Asks a model behind an OpenAI-compatible API."""

import re
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from evalshelf.contracts.validation import clean
from evalshelf.outbound.failures import CallFailed, Garbled
from evalshelf.outbound.reply import Reply
from evalshelf.rules.costs.reported import read_usage
from evalshelf.rules.costs.usage import Usage, Use, under
from evalshelf.rules.scoring.answers import read_answer
from evalshelf.rules.scoring.reasoning import set_apart

if TYPE_CHECKING:
    from evalshelf.outbound.connection import Connection

_CUT_OFF = re.compile(r"length|model_length|max_tokens|content_filter|safety", re.I)


def deployment_in(url: str) -> str | None:
    """An Azure URL names its one model, and has no list of them."""
    found = re.search(r"/deployments/([^/]+)", urlsplit(url).path)
    return unquote(found[1]) if found else None


class Model:
    def __init__(self, connection: "Connection", name: str, **extras: Any) -> None:
        """One of `extras` that the server refuses is dropped, as older ones and reasoning models need."""
        self._connection, self._name, self._extras = connection, name, extras
        self._taken: tuple[str, ...] | None = None

    async def names(self) -> list[str]:
        if deployment := deployment_in(self._connection.endpoint.url):
            return [deployment]
        response = await self._connection.send("GET", self._url("models"))
        try:
            listed = response.json()
            return [clean(model["id"]) for model in (listed if isinstance(listed, list) else listed["data"])]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise Garbled("The answer is not a list of models. Does the URL end in /v1?") from None

    async def complete(self, messages: Any) -> Reply:
        """Until a call has worked, a refusal is tried with fewer extras, first without those it names."""
        subsets = [s for n in range(len(self._extras), -1, -1) for s in combinations(self._extras, n)]
        choices = subsets if self._taken is None else [self._taken]
        while True:
            try:
                reply = await self._ask(messages, chosen := choices.pop(0))
            except CallFailed as failure:
                if not choices or failure.status not in (400, 422):
                    raise
                named = {name for name in self._extras if name in str(failure)}
                choices.sort(key=lambda subset: (-len(subset), len(named.intersection(subset))))
            else:
                self._taken = chosen
                return reply

    async def _ask(self, messages: Any, extras: tuple[str, ...]) -> Reply:
        body = {"model": self._name, "messages": messages} | {name: self._extras[name] for name in extras}
        response = await self._connection.send("POST", self._url("chat/completions"), body)
        try:
            return _read(response.json(), self._name)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            quoted = self._connection.wire.quote(response.text)
            raise Garbled(f"The answer is not a chat completion: {quoted}") from None

    def _url(self, operation: str) -> str:
        """A query, such as Azure's API version, stays."""
        base = urlsplit(self._connection.endpoint.url)
        root = base.path.rstrip("/").removesuffix("/chat/completions")
        return base._replace(path=f"{root}/{operation}").geturl()


def _read(body: Any, model: str) -> Reply:
    choice = body["choices"][0]
    cut_off = found[0].lower() if (found := _CUT_OFF.match(str(choice.get("finish_reason")))) else None
    message = choice.get("message") or {} if cut_off else choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    thought, text = set_apart(_text(content))
    # Servers that take the reasoning out themselves give it under one of these.
    apart = [message.get("reasoning_content") or message.get("reasoning"), thought]
    apart += [part.get("thinking") for part in content] if isinstance(content, list) else []
    reasoning = "\n\n".join(_text(part) for part in apart if part and isinstance(part, str | list))
    called = read_answer(
        {"output": "", "tools_called": [c["function"] for c in message.get("tool_calls") or []]}
    )
    return Reply(replace(called, output=text, usage=_usage(body, model)), reasoning or None, cut_off)


def _text(content: Any) -> str:
    return clean("".join(part.get("text", "") for part in content) if isinstance(content, list) else content)


def _usage(body: Any, model: str) -> Usage:
    """The answer names the model behind an alias or a deployment."""
    return under(read_usage({"model": body.get("model"), "usage": body.get("usage")}) or [Use()], Use(model))
