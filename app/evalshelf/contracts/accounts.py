"""Tenants, datasets, API keys and people."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from evalshelf.contracts.base import Input, Name, Output, Slug
from evalshelf.contracts.roles import Role, Scope


def _looks_like_email(text: str) -> str:
    local, _, domain = text.partition("@")
    if not local or not domain or " " in text or not text.isprintable():
        raise ValueError("must be an email address")
    return text


Email = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=255),
    AfterValidator(_looks_like_email),
]
Password = Annotated[str, StringConstraints(min_length=8, max_length=1024)]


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


class NewPassword(Input):
    email: Email
    password: Password


class FirstUser(NewPassword):
    full_name: Annotated[str, StringConstraints(max_length=255)] = ""


class NewMember(Input):
    email: Email
    role: Role
    password: Password | None = None
    full_name: Annotated[str, StringConstraints(max_length=255)] = ""


class RoleChange(Input):
    role: Role


class Member(Output):
    id: int
    email: str
    full_name: str
    role: Role
    is_instance_admin: bool
