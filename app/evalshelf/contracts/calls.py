"""Tool calls, read from the shapes in which providers, frameworks and eval tools write them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from evalshelf.contracts.base import Input
from evalshelf.contracts.errors import TooLarge
from evalshelf.contracts.validation import check_size, loads, unstorable

_NAME_KEYS = ("name", "tool_name", "toolName", "tool")
_INNER_KEYS = ("function", "tool_call", "function_call", "functionCall", "toolUse")
_ARGUMENT_KEYS = (
    *("arguments", "args", "input", "tool_input", "input_parameters", "inputParameters"),
    *("kwargs", "parameters"),
)
_RESULT_KEYS = ("result", "output", "response", "tool_output")


@dataclass(slots=True)
class ToolCall:
    """`arguments` is null if they were not reported, and `error` is null or the message."""

    name: str
    arguments: Any = None
    result: Any = None
    error: str | None = None

    @property
    def is_bare(self) -> bool:
        return self.arguments is None and self.result is None and self.error is None


def structured(value: Any) -> Any:
    """Text that spells a JSON object, list or string, as that value if it can be stored."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        with suppress(ValueError, RecursionError, TooLarge):
            check_size(value)
            found, is_plain = loads(value)
            # It will stand some levels down in a request.
            if (is_plain and len(value) < 100) or not unstorable([[[[[[[found]]]]]]]):
                return found
    return value


def call_name(item: Any) -> str | None:
    if not isinstance(item, dict):
        return str(item) if isinstance(item, str | int | float) and not isinstance(item, bool) else None
    return call_name(_first(item, _NAME_KEYS)) or call_name(_first(item, _INNER_KEYS))


def read_call(item: Any) -> ToolCall:
    """A name, or an object with one. Raises ValueError for anything else."""
    if isinstance(item, ToolCall):
        return item
    if (name := call_name(item)) is None:
        raise ValueError("must be a list of names, or of objects with a name")
    fields = item if isinstance(item, dict) else {}
    while isinstance(inner := _first(fields, _INNER_KEYS), dict):
        fields = {key: value for key, value in fields.items() if key not in _INNER_KEYS} | inner
    arguments, error = _first(fields, _ARGUMENT_KEYS), fields.get("error")
    # Under this key, OpenAI's shape has the tool's definition and not a call.
    if arguments is fields.get("parameters") and isinstance(arguments, dict) and "properties" in arguments:
        arguments = None
    if isinstance(error, dict):
        error = error.get("message") or error
    return ToolCall(
        name,
        {} if arguments == "" else structured(arguments),
        _first(fields, _RESULT_KEYS),
        ("error" if error is True else str(error)) if error else None,
    )


def _first(holder: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := holder.get(key)) is not None:
            return value
    return None


def _arguments(value: Any) -> Any:
    return {} if value in (None, "") else structured(value)


class ExpectedCall(Input):
    name: str = Field(min_length=1)
    arguments: Annotated[dict[str, Any], BeforeValidator(_arguments)] = Field(
        default_factory=dict, description="Each must be passed, and be equal as JSON. Others may be passed."
    )


def _reported(items: Any) -> Any:
    if not isinstance(items, list):
        return items
    return [item if isinstance(item, str) else read_call(item) for item in items]


ReportedCalls = Annotated[list[str | ToolCall], BeforeValidator(_reported)]
