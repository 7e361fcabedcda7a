"""MCP clients, what people have granted them, and their tokens."""

from typing import Any

from sqlalchemy import Index
from sqlmodel import Field

from evalshelf.contracts.oauth import TokenKind
from evalshelf.contracts.roles import Scope
from evalshelf.store.tables.base import DOCUMENT, NO_REUSE, Row, big, choice, key, owner, serial


class OAuthClientRow(Row, table=True):
    __tablename__ = "oauth_client"
    id: str = key()
    name: str
    # As RFC 7591 answers a registration.
    registration: dict[str, Any] = Field(sa_type=DOCUMENT)
    created_at: int = big()


class GrantRow(Row, table=True):
    __tablename__ = "oauth_grant"
    __table_args__ = (NO_REUSE,)
    id: int = serial()
    client_id: str = Field(foreign_key="oauth_client.id", ondelete="CASCADE")
    user_id: int = owner("app_user")
    tenant_id: int = owner("tenant")
    scopes: list[Scope] = Field(sa_type=DOCUMENT)
    # The ConsentRequest that its code is tied to.
    request: dict[str, Any] = Field(sa_type=DOCUMENT)
    created_at: int = big()


class TokenRow(Row, table=True):
    __tablename__ = "oauth_token"
    # The tokens that end with a grant.
    __table_args__ = (Index("token_by_grant", "grant_id"),)
    token_hash: str = key()
    grant_id: int = owner("oauth_grant")
    kind: TokenKind = choice()
    scopes: list[Scope] = Field(sa_type=DOCUMENT)
    expires_at: int = big()
    # A spent code or refresh token is kept, because its return shows that it was stolen.
    spent: bool
