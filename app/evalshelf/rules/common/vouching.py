"""What an identity provider's claims prove. An address alone proves nothing: often its user can edit it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from evalshelf.contracts.accounts import Email

_GOOGLE, _GMAIL = "https://accounts.google.com", ("gmail.com", "googlemail.com")
# The standard's claim, and the one that Entra ID has in its place.
_PROOFS = "email_verified", "xms_edov"


class Vouched(NamedTuple):
    email: str
    # The address's, and at Google the organisation's.
    domains: frozenset[str]


def says_enough(claims: Mapping[str, Any]) -> bool:
    """Some providers leave the email to their userinfo endpoint."""
    return "email" in claims and not claims.keys().isdisjoint(_PROOFS)


def vouched(issuer: str, claims: Mapping[str, Any]) -> Vouched | None:
    said = [str(claims[name]).lower() for name in _PROOFS if claims.get(name) is not None]
    if not said or not {"true", "1"}.issuperset(said) or not (email := _address(claims.get("email"))):
        return None
    domain, organisation = email.rpartition("@")[2], str(claims.get("hd") or "").lower()
    # Anyone can open a Google account under a company's address, and keep it after losing that address.
    if issuer == _GOOGLE and not organisation and domain not in _GMAIL:
        return None
    return Vouched(email, frozenset({domain, organisation or domain}))


def _address(claimed: Any) -> str | None:
    try:
        email: str = TypeAdapter(Email).validate_python(claimed)
    except ValidationError:
        return None
    # Tidying must not make it another's, as lowering the Kelvin sign to k would.
    is_same = email.encode() == claimed.encode().lower()
    return email if is_same and email.count("@") == 1 else None
