"""Who may do what. This one rule drives 403s, `_links` and disabled buttons."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Forbidden
from evalshelf.contracts.roles import Role, Scope
from evalshelf.rules.common.wording import series

# "review" is giving human scores.
Permission = Scope | Literal["person", "review", "admin", "instance_admin"]

_SCOPES: frozenset[Permission] = frozenset(get_args(Scope))
_READS = frozenset(scope for scope in _SCOPES if scope.endswith(":read"))
_OF_ROLE: dict[Role, frozenset[Permission]] = {
    "viewer": _READS | {"person"},
    "member": _READS | {"person", "review"},
    "editor": _READS | {"person", "review", "evals:write"},
    "admin": _SCOPES | {"person", "review", "admin"},
}


def of_key(scopes: list[Scope] | None) -> frozenset[Permission]:
    """A key without scopes is unrestricted, but no key manages accounts."""
    held = frozenset(scopes) if scopes else _SCOPES
    return held | {"review"} if "evals:write" in held else held


def of_grant(scopes: list[Scope]) -> frozenset[Permission]:
    """OAuth never lets a client write, whatever its person may do."""
    return _READS.intersection(scopes)


def of_role(role: Role, instance_admin: bool = False) -> frozenset[Permission]:
    return _OF_ROLE[role] | {"instance_admin"} if instance_admin else _OF_ROLE[role]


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
            raise Forbidden(
                f"Only {who_may(*needed)} can do this, and your role in {self.tenant} is {self.role}."
            )
        lacking = [
            "evals:write" if permission == "review" else permission
            for permission in needed
            if permission not in self.permissions
        ]
        if not _SCOPES.issuperset(lacking):
            raise Forbidden("An API key cannot do this. Sign in instead.")
        raise Forbidden(f"This API key lacks the scope {' and '.join(lacking)}.")


def who_may(*needed: Permission) -> str:
    roles = [f"{role}s" for role, held in _OF_ROLE.items() if held.issuperset(needed)] or ["instance admins"]
    return series(roles, "and")


def may_delete_score(caller: Caller, source: str, email: str) -> bool:
    is_own = source == "human" and email == caller.creator.user_email
    return caller.may("evals:write") or (is_own and caller.may("review"))
