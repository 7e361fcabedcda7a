"""How the arguments of a call differ from those that were expected, or passed before."""

import json
from typing import Any

from evalshelf.contracts.trajectories import ArgumentChange
from evalshelf.rules.common import json_values
from evalshelf.rules.common.wording import shorten


def changes(before: Any, after: Any, only_named: bool = False) -> list[ArgumentChange]:
    """With `only_named`, arguments that `before` lacks may be there. Unknown ones differ in nothing."""
    if before is None or after is None:
        return []
    old, new = (given if isinstance(given, dict) else {"(arguments)": given} for given in (before, after))
    return [
        ArgumentChange(argument=name, before=_shown(old, name), after=_shown(new, name))
        for name in (old if only_named else old | new)
        if not (name in old and name in new and json_values.equal(old[name], new[name]))
    ]


def _shown(arguments: dict[str, Any], name: str) -> str | None:
    return shorten(json.dumps(arguments[name], ensure_ascii=False), 200) if name in arguments else None
