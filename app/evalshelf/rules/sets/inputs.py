"""When two inputs are the same, though different tools wrote them down."""

import re
import unicodedata
from typing import Any

import msgspec

from evalshelf.contracts.calls import structured
from evalshelf.rules.common.chats import brief_input, chat_in
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.sets.revisions import digest

_GENERATED = re.compile(r"(case|trace)-[0-9a-f]{12,}(-\d+)?")


class Asked(msgspec.Struct):
    input: Any
    reference: Any = None


asked_in = msgspec.json.Decoder(Asked).decode


def key_of(given: Any) -> str:
    """Spacing makes no difference, nor does a wrapping: a lone variable, or a chat of one user message."""
    value = structured(given)
    while True:
        if (chat := chat_in(value)) and len(chat) == 1 and chat[0]["role"] == "user" and "content" in chat[0]:
            value = chat[0]["content"]
        elif isinstance(value, dict | list) and len(value) == 1:
            [value] = value.values() if isinstance(value, dict) else value
        elif isinstance(value, dict | list):
            return digest(value)
        else:
            return unicodedata.normalize("NFC", " ".join(as_text(value).split()))


def generated_id(content: Any) -> str:
    return f"case-{digest(content)[:12]}"


def is_generated(case_id: str) -> bool:
    return bool(_GENERATED.fullmatch(case_id))


def label_of(case_id: str, given: Any) -> str:
    """What people know the case by."""
    return f"“{brief_input(given, 60)}”" if is_generated(case_id) else case_id
