"""Tells what a model thought from what it answered."""

import re
from typing import Any

_OPENING = re.compile(r"\s*<(think|thinking|thought|reasoning)>", re.I)
# Some chat templates open the block themselves, so that the answer holds only its end.
_BARE_END = re.compile(r"^</think>|</think>(?=\r?\n)", re.M)


def set_apart(text: Any) -> tuple[str | None, Any]:
    """A leading block of reasoning, and the answer after it. A block that never ends leaves no answer."""
    if not isinstance(text, str):
        return None, text
    if opening := _OPENING.match(text):
        thought, *answer = re.split(f"</{opening[1]}>", text[opening.end() :], maxsplit=1, flags=re.I)
        return thought.strip() or None, "".join(answer).lstrip()
    if (end := _BARE_END.search(text)) and "<think>" not in text[: end.start()]:
        return text[: end.start()].strip() or None, text[end.end() :].lstrip()
    return None, text
