"""Finds the JSON objects in what a model wrote."""

import json
import re
from contextlib import suppress
from typing import Any

_DECODER = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*"')
_TRIES = 50
# A broken object may hold whole ones, so it is read again from each start, for so many characters in all.
_READ_AGAIN = 500_000


def as_object(text: str) -> dict[str, Any] | None:
    """The text itself if it is an object, else its last fenced block that is one."""
    fenced = [re.sub(r"^\w*", "", block) for block in text.split("```")[1::2]]
    for candidate in [text, *reversed(fenced)]:
        with suppress(ValueError, RecursionError):
            if isinstance(value := _DECODER.decode(candidate.strip()), dict):
                return value
    return None


def objects_in(text: str) -> list[dict[str, Any]]:
    """The outermost objects, whatever stands around them."""
    found, at, spare = [], 0, _READ_AGAIN
    for _ in range(_TRIES):
        if not (start := _OBJECT_START.search(text, at)):
            break
        try:
            value, at = _DECODER.raw_decode(text, start.start())
            found.append(value)
        except (ValueError, RecursionError) as error:
            broke_at = max(start.end(), getattr(error, "pos", len(text)))
            spare -= broke_at - start.end()
            at = start.end() if spare > 0 else broke_at
    return found
