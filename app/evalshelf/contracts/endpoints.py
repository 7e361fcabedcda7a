"""The agents and models that the server may call."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints

from evalshelf.contracts.base import Input, Output, Slug
from evalshelf.contracts.choices import Open

EndpointKind = Literal["http", "openai"]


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


class NewEndpoint(Input):
    name: Slug
    kind: EndpointKind
    url: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_usable_url)
    ]
    key_env: Annotated[str, AfterValidator(_names_a_variable)] | None = None


class Endpoint(Output):
    name: str
    kind: Open[EndpointKind]
    url: str | None = Field(description="Shown to instance admins only.")
    key_env: str | None
