"""What a person lets an MCP client do in their name."""

from datetime import datetime
from typing import Literal

from evalshelf.contracts.base import Input, Output
from evalshelf.contracts.roles import Scope

GRANTABLE: list[Scope] = ["evals:read", "traces:read", "logs:read"]
# Asks for a refresh token, which every client gets anyway.
OFFLINE = "offline_access"
TokenKind = Literal["code", "access", "refresh"]


class ConsentRequest(Input):
    client_id: str
    redirect_uri: str
    # Whether the client named the URI itself, and so must name it again for its token.
    explicit: bool = False
    code_challenge: str
    scope: str = ""
    state: str | None = None

    @property
    def scopes(self) -> list[Scope]:
        return [scope for scope in GRANTABLE if scope in self.scope.split() or not self.scope]


class ConnectedApp(Output):
    id: int
    name: str
    tenant: str = ""
    scopes: list[str]
    created_at: datetime
