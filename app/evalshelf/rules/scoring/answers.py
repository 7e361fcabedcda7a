"""Reads what an agent returned into something that can always be stored."""

import json
from dataclasses import dataclass, is_dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from evalshelf.contracts import limits
from evalshelf.contracts.validation import clean, unstorable
from evalshelf.rules.common.wording import shorten


@dataclass
class Answer:
    output: Any
    # None when the agent did not say, which is not the same as none called.
    tools_called: list[str] | None = None


def read_answer(returned: Any) -> Answer:
    """Takes an output, or `{"output", "tools_called"}`. Raises ValueError for an unusable one."""
    # Frameworks wrap the answer in a result that also holds the whole history.
    if is_dataclass(returned):
        returned = getattr(returned, "output", getattr(returned, "final_output", returned))
    if not (isinstance(returned, dict) and "output" in returned):
        return Answer(_storable(returned))
    tools = returned.get("tools_called")
    if tools is not None:
        if not isinstance(tools, list | tuple):
            raise ValueError("tools_called must be a list of tool names")
        tools = [clean(str(tool.get("name", tool) if isinstance(tool, dict) else tool)) for tool in tools]
    return Answer(_storable(returned["output"]), tools)


def describe(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    return shorten(clean(text), 2000)


def _storable(output: Any) -> Any:
    if output is not None and not isinstance(output, str):
        try:
            output = to_jsonable_python(output, fallback=str, inf_nan_mode="strings")
        except ValueError:
            output = str(output)
        # Inside an object, since it is sent as a field of one.
        if unstorable({"output": output}):
            output = json.dumps(output, ensure_ascii=False)
    if len(json.dumps(output)) > limits.ANSWER_BYTES:
        raise ValueError(limits.ANSWER_TOO_LARGE)
    return "" if output is None else clean(output) if isinstance(output, str) else output
