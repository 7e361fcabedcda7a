"""Who may do what. This one rule drives 403s, `_links` and disabled buttons."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Forbidden
from evalshelf.contracts.roles import Role, Scope

Permission = Scope | Literal["person", "admin"]

_SCOPES: frozenset[Permission] = frozenset(get_args(Scope))
_READS = frozenset(scope for scope in _SCOPES if scope.endswith(":read"))


def of_key(scopes: list[Scope] | None) -> frozenset[Permission]:
    """A key without scopes is unrestricted, but no key manages accounts."""
    return frozenset(scopes) if scopes else _SCOPES


def of_grant(scopes: list[Scope]) -> frozenset[Permission]:
    """OAuth never lets a client write, whatever its person may do."""
    return _READS.intersection(scopes)


def of_role(role: Role) -> frozenset[Permission]:
    return _SCOPES | {"person", "admin"} if role == "admin" else _READS | {"person"}


@dataclass(frozen=True)
class Caller:
    tenant_id: int
    tenant: str
    dataset_id: int
    dataset: str
    permissions: frozenset[Permission]
    creator: Creator = field(default_factory=Creator)
    user_id: int | None = None
    role: Role | None = None
    via_oauth: bool = False

    def may(self, *needed: Permission) -> bool:
        return self.permissions.issuperset(needed)

    def require(self, *needed: Permission) -> None:
        if self.may(*needed):
            return
        if self.via_oauth:
            raise Forbidden(
                f"This needs {' and '.join(needed)}. OAuth grants read scopes only; an API key can write."
            )
        if self.role:
            raise Forbidden(f"Only admins can do this, and your role in {self.tenant} is {self.role}.")
        if not _SCOPES.issuperset(needed):
            raise Forbidden("An API key cannot do this. Sign in instead.")
        lacking = " and ".join(scope for scope in needed if scope not in self.permissions)
        raise Forbidden(f"This API key lacks the scope {lacking}.")
