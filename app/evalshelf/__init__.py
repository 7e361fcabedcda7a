"""Evalshelf tells a team whether its AI agent got worse."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalshelf.client.clients import AsyncClient, Client
    from evalshelf.client.offline.diffing import diff
    from evalshelf.contracts import errors
    from evalshelf.contracts.cases import Case
    from evalshelf.contracts.errors import EvalshelfError

__all__ = ["AsyncClient", "Case", "Client", "EvalshelfError", "diff", "errors"]

_HOMES = {
    "AsyncClient": "client.clients",
    "Client": "client.clients",
    "Case": "contracts.cases",
    "EvalshelfError": "contracts.errors",
    "diff": "client.offline.diffing",
    "errors": "contracts",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the pytest plugin and `--help` cost next to nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module 'evalshelf' has no attribute {name!r}")
    return getattr(__import__(f"evalshelf.{_HOMES[name]}", fromlist=[name]), name)
