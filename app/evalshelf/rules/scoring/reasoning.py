"""Tells what a model thought from what it answered."""

import re

_OPENING = re.compile(r"\s*<(think|thinking|thought|reasoning)>", re.I)
# Some chat templates open the block themselves, so that the answer holds only its end.
_BARE_END = "\n</think>\n"


def set_apart(text: str) -> tuple[str | None, str]:
    """A leading block of reasoning, and the answer after it. A block that never ends leaves no answer."""
    if opening := _OPENING.match(text):
        thought, *answer = re.split(f"</{opening[1]}>", text[opening.end() :], maxsplit=1, flags=re.I)
        return thought.strip() or None, "".join(answer).lstrip()
    thought, end, rest = text.partition(_BARE_END)
    return (thought.strip() or None, rest.lstrip()) if end and "<think>" not in thought else (None, text)
