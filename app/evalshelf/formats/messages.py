"""Chat messages in any provider's or framework's shape, as one plain list."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeGuard

import msgspec

from evalshelf.contracts.calls import call_name
from evalshelf.contracts.errors import TooLarge
from evalshelf.contracts.validation import any_json, clean
from evalshelf.rules.common.wording import as_text


class Said(msgspec.Struct, frozen=True, gc=False):
    role: str
    text: str
    # As they were written, since most are an earlier turn's and never read.
    calls: tuple[dict[str, Any], ...] = ()
    # Of a tool's result: the id of its call, and whether that failed.
    answers: str | None = None
    failed: bool = False

    @property
    def tool_calls(self) -> list[str]:
        return [clean(call_name(call) or "") for call in self.calls]


_ROLES = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "agent", "chatbot"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function", "tool-response"], "tool"),
}
KNOWN_ROLES = frozenset(_ROLES.values())
_TEXT_PARTS = {None, "text", "input_text", "output_text"}
_CALL_PARTS = {"tool_call", "tool-call", "tool_use", "function_call"}
_RESULT_PARTS = {"tool_call_response", "tool-result", "tool_result", "function_call_output"}
# Where requests, responses and graph states keep their messages.
_HOLDERS = (
    *("messages", "contents", "choices", "candidates", "generations", "new_message", "message"),
    *("inputs", "outputs", "output", "input", "update", "content"),
)
_MAX_DEPTH = 8


def decoded(value: Any) -> Any:
    """Attributes cannot nest in every SDK, so structures mostly come as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        try:
            return any_json(value)
        except (ValueError, RecursionError, TooLarge):
            pass
    return value


def find_messages(value: Any) -> list[Said]:
    """The messages in a value; none if it is not a conversation."""
    try:
        return list(_find(decoded(value), 0))
    except (TypeError, RecursionError):  # A list or an object where a part's type belongs.
        return []


def messages_or_text(value: Any, role: str) -> list[Said]:
    if value is None:
        return []
    is_short_text = type(value) is str and len(value) < 50_000
    return (_read_once if is_short_text else _read_once.__wrapped__)(value, role)[:]


# An agent's span repeats the input of its first model call and the output of its last.
@lru_cache(maxsize=32)
def _read_once(value: Any, role: str) -> list[Said]:
    return find_messages(value) or ([] if decoded(value) == [] else [Said(role, as_text(value))])


def unflatten(attributes: Mapping[str, Any], prefix: str) -> list[Any]:
    """`prefix.0.role`, `prefix.0.parts.1.text` and so on, as the list that they spell."""
    root: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key.count(".") < 2 * _MAX_DEPTH:
            *path, last = key.removeprefix(prefix).split(".")
            node = root
            for step in path:
                if not isinstance(node.get(step), dict):
                    node[step] = {}
                node = node[step]
            node[last] = value
    listed = _listed(root)
    return listed if isinstance(listed, list) else []


def last_input(messages: list[Said]) -> str | None:
    return messages[cut - 1].text.strip() if (cut := _asked(messages)) else None


def split_turn(messages: list[Said]) -> tuple[list[Said], list[Said]]:
    """A whole history, as what led up to the last user text and what followed it."""
    cut = _asked(messages)
    return messages[:cut], messages[cut:]


def _asked(messages: list[Said]) -> int:
    """How many there are up to the last user text."""
    cut = len(messages)
    while cut and not ((said := messages[cut - 1]).role == "user" and said.text.strip()):
        cut -= 1
    return cut


def earlier_turns(messages: list[Said]) -> list[Said]:
    """What user and agent said before the last user text."""
    before = split_turn(messages)[0][:-1]
    return [said for said in before if said.role in ("user", "assistant") and said.text.strip()]


def last_answer(messages: list[Said]) -> tuple[str | None, bool | None]:
    """The last assistant text of this turn, and whether the turn ended in a tool call."""
    calls_tool = None
    for said in reversed(messages[_asked(messages) :]):
        if said.role == "assistant":
            calls_tool = bool(said.calls) if calls_tool is None else calls_tool
            if text := said.text.strip():
                return text, calls_tool
    return None, calls_tool


def _listed(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(key.isdecimal() and len(key) < 10 for key in node):
        return [_listed(node[key]) for key in sorted(node, key=int)]
    return {key: _listed(value) for key, value in node.items()}


def _find(value: Any, depth: int) -> Iterator[Said]:
    if depth > _MAX_DEPTH:
        return
    if type(value) is dict and type(role := value.get("role")) is str:
        yield from _message(_role(role) or clean(role), value)
        return
    match value:
        case [str(role), str(text)] if role in _ROLES:
            yield Said(_ROLES[role], clean(text))
        case list():
            for item in value:
                yield from _find(decoded(item), depth + 1)
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)} if known := _role(name):
            yield from _message(known, fields)
        case {"type": str(kind)} if known := _role(kind):
            yield from _message(known, value["data"] if isinstance(value.get("data"), dict) else value)
        case {"type": str(kind)} if kind in _CALL_PARTS or kind in _RESULT_PARTS:
            yield from _message("assistant", {"parts": [value]})
        case dict():
            for key in _HOLDERS:
                if found := list(_find(value.get(key), depth + 1)):
                    yield from found
                    return


def _role(name: str) -> str | None:
    """Also LangChain's class names (`AIMessageChunk`) and enums (`MessageRole.USER`)."""
    return _ROLES.get(name) or _ROLES.get(
        name.strip().lower().rpartition(".")[2].removesuffix("chunk").removesuffix("message")
    )


def _message(role: str, message: dict[str, Any]) -> Iterator[Said]:
    """Tool results become messages of their own, since some providers put them in the user's mouth."""
    content = (
        message.get("parts") or message.get("content") or message.get("contents") or message.get("blocks")
    )
    if isinstance(content, str) and content.startswith("[{") and _are_parts(blocks := decoded(content)):
        content = blocks
    texts: list[str] = []
    calls: list[dict[str, Any]] = []
    results = False
    for part in content if isinstance(content, list) else [content]:
        kind, found = _part(part)
        if kind == "result":
            if texts or calls:
                yield Said(role, "\n".join(texts), tuple(calls))
            yield _result(found)
            texts, calls, results = [], [], True
        elif kind == "call":
            calls.append(found)
        elif kind and found:
            texts.append(clean(found))
    listed = message.get("tool_calls") or message.get("function_call")
    # LangChain lists a call here that is among the parts too.
    if listed and (named := list(filter(_is_call, listed if isinstance(listed, list) else [listed]))):
        calls = named
    if role == "tool" and not results:
        # A result that is a structure has no parts.
        text = "\n".join(texts) or clean(as_text(content))
        yield Said(role, text, tuple(calls), call_id(message), _has_failed(message))
    elif texts or calls or not results:
        yield Said(role, "\n".join(texts), tuple(calls))


def _result(part: dict[str, Any]) -> Said:
    value, failed = _first(part, "response", "result", "output", "content"), _has_failed(part)
    match value:
        case {"type": "text" | "json" | "error-text" | "error-json" as kind, "value": inner}:
            value, failed = inner, failed or kind.startswith("error")
    return Said("tool", clean(as_text(value)), (), call_id(part), failed)


def _has_failed(result: dict[str, Any]) -> bool:
    return result.get("status") == "error" or _first(result, "is_error", "isError") is True


def _are_parts(value: Any) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(p, dict) for p in value)
        and any(_part(p)[0] for p in value)
    )


def _part(part: Any) -> tuple[str | None, Any]:
    """Its kind, and its text or its object."""
    if not isinstance(part, dict):
        return "text", as_text(part)
    kind = part.get("type")
    if kind == "text" and len(part) == 2 and type(text := part.get("content") or part.get("text")) is str:
        return "text", text
    if "message_content" in part:
        return _part(part["message_content"])
    if call := part if kind in _CALL_PARTS else _first(part, "toolUse", "function_call", "functionCall"):
        return "call" if _is_call(call) else None, call
    if kind in _RESULT_PARTS:
        return "result", part
    if result := _first(part, "toolResult", "function_response", "functionResponse"):
        return "result", result if isinstance(result, dict) else {"result": result}
    if kind in _TEXT_PARTS and not part.get("thought") and (text := _first(part, "content", "text")):
        return "text", as_text(text)
    return None, ""


def _is_call(call: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(call, dict) and bool(call_name(call))


def call_id(part: dict[str, Any]) -> str | None:
    """Of a call, or of its result."""
    found = _first(part, "tool_call_id", "call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
    if found is None and isinstance(inner := part.get("tool_call"), dict):
        found = inner.get("id")
    return clean(found) if isinstance(found, str) else None


def _first(holder: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := holder.get(key)) is not None:
            return value
    return None
