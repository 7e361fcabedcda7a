"""The ways in which an installation lets people sign in."""

from dataclasses import dataclass, field
from typing import NamedTuple

from evalshelf.contracts.roles import Role


@dataclass(frozen=True)
class Provider:
    """Of OpenID Connect."""

    # Without a closing slash.
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    # People of these need no invitation. They join this tenant, in this role.
    domains: frozenset[str]
    tenant: str
    role: Role


class WaysIn(NamedTuple):
    passwords: bool = True
    provider: Provider | None = None
    # Only if it is set. Otherwise the address of the request stands.
    public_url: str | None = None

    @property
    def issuer(self) -> str | None:
        return self.provider.issuer if self.provider else None


PASSWORDS_ONLY = WaysIn()


class Attempt(NamedTuple):
    """One sign-in's secrets, which its browser keeps while it is at the provider."""

    state: str
    nonce: str
    verifier: str
