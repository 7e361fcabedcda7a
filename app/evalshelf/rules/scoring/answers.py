"""Reads what an agent returned into something that can always be stored."""

import json
from dataclasses import dataclass, is_dataclass
from typing import Any, Self

from pydantic_core import to_jsonable_python

from evalshelf.contracts import limits
from evalshelf.contracts.calls import ToolCall, read_call
from evalshelf.contracts.validation import clean, unstorable
from evalshelf.rules.common.calls import (
    Reported,
    as_reported,
    details_of,
    in_full,
    names_of,
    with_results_cut,
)
from evalshelf.rules.common.chats import Chat
from evalshelf.rules.common.wording import shorten
from evalshelf.rules.costs.reported import as_columns, read_usage
from evalshelf.rules.costs.usage import Usage

NO_TOOLS_KNOWN = "The agent did not report tools_called with its output, so its tools are not known."


@dataclass
class Answer:
    output: Any
    # None when the agent did not say, which is not the same as none called.
    tools_called: list[str] | None = None
    # The same calls, if more than their names is known.
    tool_calls: list[ToolCall] | None = None
    # Of a case with follow-ups.
    chat: Chat | None = None
    usage: Usage = ()

    @classmethod
    def of(cls, output: Any, reported: Reported | None, chat: Chat | None = None, usage: Usage = ()) -> Self:
        names = None if reported is None else names_of(reported)
        return cls(output, names, details_of(reported or []), chat, usage)

    @property
    def calls(self) -> list[ToolCall] | None:
        return self.tool_calls or (None if self.tools_called is None else in_full(self.tools_called))

    def columns(self) -> dict[str, Any]:
        """Those of its row of results. Raises ValueError if that would be too large to send."""
        reported = as_reported(self.tool_calls) if self.tool_calls else self.tools_called
        if self.tool_calls and _is_too_large(reported):
            reported = as_reported(with_results_cut(self.tool_calls))
        if _is_too_large(reported) or _is_too_large(self.chat, times=2):
            raise ValueError(limits.ANSWER_TOO_LARGE)
        chat = {"chat": self.chat} if self.chat else {}
        return {"output": self.output, "tools_called": reported} | chat | as_columns(self.usage)


def read_answer(returned: Any) -> Answer:
    """Takes an output, or `{"output", "tools_called"}` and usage. Raises ValueError for an unusable one."""
    usage: Usage = ()
    # Frameworks wrap the answer in a result that also holds the whole history.
    if is_dataclass(returned):
        usage = _usage_of(_calls_in_result(returned))
        returned = getattr(returned, "output", getattr(returned, "final_output", returned))
    if not (isinstance(returned, dict) and "output" in returned):
        returned = {"output": returned}
    tools, output = returned.get("tools_called"), _storable(returned["output"])
    if not isinstance(tools, list | tuple | None):
        raise ValueError("tools_called must be a list of tool names, or of {name, arguments}")
    if _is_too_large(output):
        raise ValueError(limits.ANSWER_TOO_LARGE)
    calls = None if tools is None else list(map(_call, tools))
    return Answer.of("" if output is None else output, calls, usage=_usage_of(returned) or usage)


def _usage_of(said: dict[str, Any]) -> Usage:
    """Also an SDK's own object."""
    return read_usage(said | {"usage": _plain(said["usage"])} if "usage" in said else said)


def _calls_in_result(result: Any) -> dict[str, Any]:
    """Pydantic AI's result has its model's responses among its messages."""
    messages = result.new_messages() if callable(getattr(result, "new_messages", None)) else []
    responses = [message for message in messages if is_dataclass(getattr(message, "usage", None))]
    return {"usage": [vars(one.usage) | {"model": getattr(one, "model_name", None)} for one in responses]}


def describe(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    return shorten(clean(text), 2000)


def _call(item: Any) -> ToolCall:
    """Also an SDK's own object."""
    if isinstance(item, dict):
        # Part by part, so that a result which is no JSON does not cost the name.
        fields = {
            key: describe(part) if isinstance(part, BaseException) else _plain(part)
            for key, part in item.items()
        }
    else:
        fields = _plain(item)
    try:
        call = read_call(fields)
    except ValueError:
        return ToolCall(clean(str(item)))
    return ToolCall(*map(_storable, (call.name, call.arguments, call.result, call.error)))


def _plain(value: Any) -> Any:
    try:
        return to_jsonable_python(value, fallback=str, inf_nan_mode="strings")
    except ValueError:
        return str(value)


def _storable(value: Any) -> Any:
    if value is not None and not isinstance(value, str):
        value = _plain(value)
        # As deep as a call's arguments stand in a row.
        if unstorable([[[value]]]):
            value = json.dumps(value, ensure_ascii=False)
    return clean(value) if isinstance(value, str) else value


def _is_too_large(value: Any, times: int = 1) -> bool:
    return len(json.dumps(value)) > times * limits.ANSWER_BYTES
