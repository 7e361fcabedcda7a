"""What a convention's reader can say about one span."""

from typing import Any

import msgspec

from evalshelf.contracts.limits import MAX_INT
from evalshelf.contracts.validation import clean
from evalshelf.formats.messages import Said, decoded, find_messages, unflatten
from evalshelf.formats.otlp.model import DROPPED, Attributes
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.traces.nodes import Role

# With so many, an SDK may have dropped those that say which convention a span follows.
MANY_ATTRIBUTES = 64
_HIDDEN = "__REDACTED__"
_INPUT_KEYS = ("input", "inputs", "query", "question", "task", "prompt", "user_msg", "message", "args")
_OUTPUT_KEYS = ("output", "outputs", "answer", "result", "response", "final_output", "raw")


class Reading(msgspec.Struct, gc=False):
    role: Role | None = None
    operation: str | None = None
    agent: str | None = None
    tool: str | None = None
    inputs: list[Said] = []
    outputs: list[Said] = []
    input_tokens: int = 0
    output_tokens: int = 0
    session_id: str | None = None
    model: str | None = None
    response_id: str | None = None
    # Of a tool.
    arguments: Any = None
    result: Any = None
    call_id: str | None = None
    failed: bool = False
    over_mcp: bool = False

    def fill_from(self, other: "Reading") -> None:
        for name in self.__struct_fields__:
            if (theirs := getattr(other, name)) and not getattr(self, name):
                setattr(self, name, theirs)


def first_in(attributes: Attributes, *keys: str) -> Any:
    for key in keys:
        if (value := attributes.get(key)) is not None and value != _HIDDEN:
            return value
    return None


def name_in(attributes: Attributes, *keys: str) -> str | None:
    for key in keys:
        if value := attributes.get(key):
            is_plain = type(value) is str and len(value) < 256 and value.isprintable()
            return value if is_plain else shorten(clean(as_text(value)), 255)
    return None


def count_in(attributes: Attributes, *keys: str) -> int:
    for key in keys:
        if (value := attributes.get(key)) is None:
            continue
        if type(value) is int and 0 < value <= MAX_INT:
            return value
        if isinstance(value, str) and value.isdecimal() and len(value) < 10:
            return int(value)
        if isinstance(value, bool | float) and 0 < value <= MAX_INT:
            return int(value)
    return 0


def numbered_inputs(attributes: Attributes, inputs: str, outputs: str) -> list[Any]:
    """The messages under a prefix, unless the SDK may have cut off their end, where this turn's question is.

    Past its limit on attributes, an SDK drops the newest or the oldest. If the oldest, outputs follow.
    """
    if DROPPED in attributes:
        last = next((key for key in reversed(attributes) if key.startswith((inputs, outputs))), inputs)
        if last.startswith(inputs):
            return []
    return unflatten(attributes, inputs)


def payload(value: Any, role: str) -> list[Said]:
    """A function's arguments or result: its messages, else the one text in it, else all of it."""
    if value is None or value == _HIDDEN:
        return []
    found = decoded(value)
    if messages := find_messages(found):
        return messages
    keys = _INPUT_KEYS if role == "user" else _OUTPUT_KEYS
    while isinstance(found, dict) or (isinstance(found, list) and len(found) == 1):
        found = found[0] if isinstance(found, list) else next((found[k] for k in keys if found.get(k)), None)
    return [Said(role, clean(found if isinstance(found, str) else as_text(value)))]
