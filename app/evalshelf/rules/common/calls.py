"""Lists of tool calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.calls import ToolCall
from evalshelf.rules.common.wording import as_text

Reported = Sequence[str | ToolCall]


def names_of(reported: Reported) -> list[str]:
    return [call if isinstance(call, str) else call.name for call in reported]


def in_full(reported: Reported) -> list[ToolCall]:
    return [ToolCall(call) if isinstance(call, str) else call for call in reported]


def from_stored(stored: Sequence[Any]) -> list[ToolCall]:
    """Reads what `as_reported` wrote."""
    return [ToolCall(call) if isinstance(call, str) else ToolCall(**call) for call in stored]


def details_of(reported: Reported) -> list[ToolCall] | None:
    """None if they say no more than their names."""
    return None if all(isinstance(call, str) or call.is_bare for call in reported) else in_full(reported)


def fullest(reported: Reported | None, traced: list[ToolCall] | None) -> list[ToolCall] | None:
    """What the agent reported. Its trace stands in, also where that adds arguments to the same names."""
    if reported is None or (traced and not details_of(reported) and names_of(reported) == names_of(traced)):
        return traced
    return in_full(reported)


def cut(result: Any) -> Any:
    """A long result is cut to its start, and says so."""
    if result is None or len(text := as_text(result)) <= limits.RESULT_CHARACTERS:
        return result
    return f"{text[: limits.RESULT_CHARACTERS - 50]}… [cut from {len(text):,} characters]"


def with_results_cut(calls: Sequence[ToolCall]) -> list[ToolCall]:
    return [replace(call, result=cut(call.result)) for call in calls]


def as_reported(calls: Sequence[ToolCall]) -> list[Any]:
    """As `tools_called` takes them: each a name, or an object of what is known."""
    return [
        call.name
        if call.is_bare
        else {name: known for name in call.__slots__ if (known := getattr(call, name)) is not None}
        for call in calls
    ]
