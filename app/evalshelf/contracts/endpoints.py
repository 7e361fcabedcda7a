"""The agents, models and webhooks that the server may call."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from evalshelf.contracts.base import Input, Output, Slug
from evalshelf.contracts.choices import Open

# Those that runs and judges can list and call.
EndpointKind = Literal["http", "openai"]
AnyEndpointKind = Literal[EndpointKind, "webhook"]
DeliveryStatus = Literal["waiting", "delivered", "failed"]
_OWN_HEADERS = ("host", "content-", "accept", "transfer-encoding", "connection", "traceparent")


def _usable_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with http:// or https://, and name a host")
    if " " in url or not url.isprintable():
        raise ValueError("must not contain spaces or control characters")
    if "@" in parts.netloc:
        raise ValueError("must not hold a password. Put the key in an environment variable")
    return url


def _names_a_variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and len(name) < 100):
        raise ValueError("must be the name of an environment variable, such as OPENAI_API_KEY, not the key")
    return name


def _names_a_header(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.A) or name.lower().startswith(_OWN_HEADERS):
        raise ValueError("must be the name of a header that can hold a key, such as api-key")
    return name


class NewEndpoint(Input):
    name: Slug
    kind: AnyEndpointKind
    url: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_usable_url)
    ]
    key_env: Annotated[str, AfterValidator(_names_a_variable)] | None = None
    key_header: Annotated[str, AfterValidator(_names_a_header)] | None = None

    @model_validator(mode="after")
    def _header_has_a_key(self) -> Self:
        if self.key_header and not self.key_env:
            raise ValueError("key_header goes with key_env, the variable that holds the key")
        if self.key_header and self.kind == "webhook":
            raise ValueError("a webhook's key signs its events and is never sent, so it takes no key_header")
        return self


class Endpoint(Output):
    name: str
    kind: Open[EndpointKind]
    url: str | None = Field(description="Shown to instance admins only.")
    key_env: str | None
    key_header: str | None = Field(default=None, description="Default: Authorization, as a bearer token.")


class Webhook(Output):
    name: str
    host: str | None = Field(description="For instance admins. The rest of the URL is often a secret.")
    key_env: str | None


class Delivery(Output):
    event_id: str
    endpoint: str
    type: str
    text: str
    created_at: datetime
    status: DeliveryStatus
    tries: int
    outcome: str | None = Field(description="That of the last try.")
