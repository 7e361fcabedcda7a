"""Tenants, datasets, API keys and people."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from evalshelf.contracts.base import Input, Name, Output, Slug
from evalshelf.contracts.roles import Role, Scope


def _looks_like_email(text: str) -> str:
    local, _, domain = text.partition("@")
    if not local or not domain or " " in text or not text.isprintable():
        raise ValueError("must be an email address")
    return text


def _is_bare(email: str) -> str:
    """What comes along when an address is copied would keep a provider's from ever matching."""
    if email.count("@") > 1 or email.endswith(".") or not set(email).isdisjoint('<>()[],;:"'):
        raise ValueError("must be one address alone, such as name@example.com")
    return email


Email = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=255),
    AfterValidator(_looks_like_email),
]
Password = Annotated[str, StringConstraints(min_length=8, max_length=1024)]
FullName = Annotated[str, StringConstraints(max_length=255)]
LinkKind = Literal["invitation", "reset", "sign_in"]


class Named(Input):
    name: Slug


class NewKey(Input):
    name: Name = "API key"
    scopes: list[Scope] = Field(default_factory=list)
    datasets: list[str] = Field(default_factory=list)


class ApiKey(Output):
    id: int
    name: str
    prefix: str
    scopes: list[str] | None
    datasets: list[str] | None
    created_at: datetime


class Credentials(Input):
    email: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=255)]
    password: Annotated[str, StringConstraints(max_length=1024)]


class ChosenPassword(Input):
    password: Password


class PasswordChange(ChosenPassword):
    current_password: Annotated[str, StringConstraints(max_length=1024)]


class NameChange(Input):
    full_name: FullName = ""


class NewAccount(NameChange, ChosenPassword):
    pass


class Person(Input):
    email: Email


class NewPassword(ChosenPassword, Person):
    pass


class FirstPerson(NameChange, Person):
    """Where passwords are switched off."""


class FirstUser(NameChange, NewPassword):
    pass


class NewInvitation(Input):
    email: Annotated[Email, AfterValidator(_is_bare)]
    role: Role


class NewMember(NameChange, Person):
    role: Role
    password: Password | None = None


class RoleChange(Input):
    role: Role


class Member(Output):
    id: int
    email: str
    full_name: str
    role: Role
    is_instance_admin: bool
    is_in_other_tenants: bool = False
    # To the identity provider.
    is_linked: bool = False


class Invitation(Output):
    id: int
    email: str
    tenant: str
    role: Role
    # None for the operator.
    maker: str | None
    expires_at: datetime


class Account(Output):
    email: str
    full_name: str
    # By tenant.
    roles: dict[str, Role]
    has_password: bool
    is_linked: bool
    other_sessions: int
