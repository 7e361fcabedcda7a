"""Roles, scopes and the default place. Without Pydantic, so that `--help` can list them quickly."""

from typing import Literal

DEFAULT = "default"

Role = Literal["admin", "editor", "member", "viewer"]
Scope = Literal["evals:read", "evals:write", "traces:read", "traces:write", "logs:read", "logs:write"]
# The dataset that `serve --demo` fills.
DEMO = "demo"
