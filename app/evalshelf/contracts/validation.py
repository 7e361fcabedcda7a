"""Turns untrusted values into contracts, or into errors that name the field."""

import gc
import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import msgspec
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalshelf.contracts import limits
from evalshelf.contracts.base import PATTERN_MESSAGES
from evalshelf.contracts.errors import BadData, Detail, Invalid, TooLarge

M = TypeVar("M", bound=BaseModel)
Path = tuple[str | int, ...]

UNSTORABLE_TEXT = re.compile("[\x00\ud800-\udfff]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_MESSAGES = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "too_long": "has more than the limit of {max_length:,} items",
    "model_type": "must be an object",
    "dict_type": "must be an object",
}


def clean(text: str) -> str:
    return text if text.isascii() and "\x00" not in text else UNSTORABLE_TEXT.sub("\ufffd", text)


def check_size(text: str) -> None:
    """A parsed value takes up to thirty times its text, so they are counted first."""

    def count(json_text: str) -> int:
        return sum(map(json_text.count, ",[{"))

    most = limits.JSON_VALUES
    if len(text) > most and count(text) > most and count(_STRING.sub("", text)) > most:
        raise TooLarge(limits.TOO_MANY_VALUES)


def parse_body(model: type[M], data: bytes) -> M:
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        check_size(text)
        value, is_plain = loads(text)
    except RecursionError:
        raise Invalid(f"The body {limits.TOO_DEEP}.") from None
    except ValueError as error:
        raise BadData(f"The body is not JSON: {error}.") from None
    return parse(model, value, known_storable=is_plain)


def loads(text: str) -> tuple[Any, bool]:
    """The value, and whether it is known to be storable, which saves a walk through it."""
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        # Python's parser keeps NaN and lone surrogates, so that `parse` can name their field.
        return json.loads(text), False
    return value, _is_shallow(value) and "\\u0000" not in text


def any_json(text: str) -> Any:
    """For a document of which only parts are kept, and checked then."""
    check_size(text)
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(text)


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        # The items of all lists and objects at this level, many times faster than a loop over them.
        if not (level := gc.get_referents(*level)):
            return True
    return not any(type(item) in (dict, list) for item in level)


def parse(model: type[M], value: Any, line: int | None = None, known_storable: bool = False) -> M:
    problems = [] if known_storable else unstorable(value, line)
    if not problems:
        try:
            return model.model_validate(value)
        except ValidationError as error:
            found = error.errors(include_url=False, include_input=False)
            problems = [_detail(item, line) for item in found]
    raise Invalid.listing(problems)


def unstorable(value: Any, line: int | None = None) -> list[Detail]:
    """The parts of a JSON value that some database, or JSON itself, cannot hold."""
    if _is_storable(value, 0):
        return []
    found = zip(range(limits.ERROR_DETAILS), _faults(value, ()), strict=False)
    return [Detail(line=line, field=_field(path), message=message) for _, (path, message) in found]


def _is_storable(value: Any, depth: int) -> bool:
    if isinstance(value, str):
        return "\x00" not in value if value.isascii() else not UNSTORABLE_TEXT.search(value)
    if isinstance(value, dict):
        value = ["".join(value), *value.values()]
    if isinstance(value, list):
        if depth >= limits.JSON_DEPTH:
            return False
        for item in value:  # noqa: SIM110 - a generator here doubles the cost of a large body
            if not _is_storable(item, depth + 1):
                return False
        return True
    return not isinstance(value, float) or math.isfinite(value)


def _faults(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, dict | list):
        if len(path) >= limits.JSON_DEPTH:
            yield path[:3], limits.TOO_DEEP
            return
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _faults(key, (*path, key))
            yield from _faults(item, (*path, key))
    elif not _is_storable(value, 0):
        if isinstance(value, float):
            yield path, "must be a finite number, not NaN or infinity"
        else:
            yield path, "contains a NUL character" if "\x00" in value else "contains a lone surrogate"


def _field(path: Sequence[str | int]) -> str | None:
    text = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return clean(text.removeprefix(".")) or None


def _detail(error: ErrorDetails, line: int | None) -> Detail:
    context = error.get("ctx", {})
    message = (
        _MESSAGES.get(error["type"], "").format_map(context)
        or PATTERN_MESSAGES.get(context.get("pattern", ""))
        or re.sub(r"^(Value error,|Input|String|List) ", "", error["msg"])
    )
    return Detail(line=line, field=_field(error["loc"]), message=message)
