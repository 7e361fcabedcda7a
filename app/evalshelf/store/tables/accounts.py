"""Tenants, people and their credentials."""

from sqlalchemy import Index, false
from sqlmodel import Field

from evalshelf.contracts.accounts import LinkKind
from evalshelf.contracts.roles import Role, Scope
from evalshelf.store.tables.base import (
    DOCUMENT,
    NO_REUSE,
    SERIAL,
    Row,
    big,
    choice,
    key,
    ordered,
    owner,
    serial,
)


class TenantRow(Row, table=True):
    __tablename__ = "tenant"
    __table_args__ = (Index("tenant_by_name", "name", unique=True), NO_REUSE)

    id: int = serial()
    name: str


class DatasetRow(Row, table=True):
    __tablename__ = "dataset"
    __table_args__ = (Index("dataset_by_name", "tenant_id", "name", unique=True), NO_REUSE)

    id: int = serial()
    tenant_id: int = owner("tenant")
    name: str


class UserRow(Row, table=True):
    __tablename__ = "app_user"
    __table_args__ = (Index("user_by_email", "email", unique=True), NO_REUSE)

    id: int = serial()
    email: str = ordered()
    full_name: str
    # Empty for none.
    password_hash: str
    is_instance_admin: bool
    # Let in by their domain alone. Such people do not end the set-up of an installation.
    has_walked_in: bool = Field(sa_column_kwargs={"server_default": false()})


class MembershipRow(Row, table=True):
    __tablename__ = "membership"

    user_id: int = owner("app_user", primary_key=True)
    tenant_id: int = owner("tenant", primary_key=True)
    role: Role = choice()


class KeyRow(Row, table=True):
    __tablename__ = "api_key"
    __table_args__ = (Index("key_by_hash", "key_hash", unique=True), NO_REUSE)

    id: int = serial()
    tenant_id: int = owner("tenant")
    name: str
    prefix: str
    key_hash: str
    # Null is unrestricted.
    scopes: list[Scope] | None = Field(sa_type=DOCUMENT)
    dataset_ids: list[int] | None = Field(sa_type=DOCUMENT)
    created_at: int = big()


class SessionRow(Row, table=True):
    __tablename__ = "browser_session"

    token_hash: str = key()
    user_id: int = owner("app_user")
    expires_at: int = big()


class SetupLinkRow(Row, table=True):
    __tablename__ = "setup_link"

    token_hash: str = key()
    lands_in: str


class AccountLinkRow(Row, table=True):
    __tablename__ = "account_link"
    __table_args__ = (Index("link_by_hash", "token_hash", unique=True), NO_REUSE)

    id: int = serial()
    token_hash: str
    kind: LinkKind = choice()
    email: str
    tenant_id: int | None = Field(foreign_key="tenant.id", ondelete="CASCADE", sa_type=SERIAL)
    role: Role | None = choice()
    # Null for the operator.
    maker_id: int | None = Field(foreign_key="app_user.id", ondelete="CASCADE", sa_type=SERIAL)
    expires_at: int = big()


class IdentityRow(Row, table=True):
    __tablename__ = "identity"
    # An account is linked once at a provider.
    __table_args__ = (Index("identity_by_user", "user_id", "issuer", unique=True),)

    issuer: str = key()
    subject: str = key()
    user_id: int = owner("app_user")


class LoginAttemptRow(Row, table=True):
    __tablename__ = "login_attempt"

    id: int = serial()
    email: str
    address: str
    created_at: int = big()
