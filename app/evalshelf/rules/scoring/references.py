"""A reference may name several right answers."""

from typing import Any

from evalshelf.contracts.calls import structured


def any_of(reference: Any) -> list[Any] | None:
    """Those of `{"any_of": […]}`. A cell or a text field holds that as text."""
    given = structured(reference) if isinstance(reference, str) and '"any_of"' in reference else reference
    if isinstance(given, dict) and len(given) == 1 and isinstance(options := given.get("any_of"), list):
        return options
    return None


def right_answers(reference: Any) -> list[Any]:
    options = any_of(reference)
    return [one for one in ([reference] if options is None else options) if one is not None]
