"""An input that is a list of `{role, content}` messages."""

from typing import Any

from evalshelf.rules.common.wording import as_text, brief

Chat = list[dict[str, Any]]


def message(role: str, content: Any) -> dict[str, Any]:
    return {"role": role, "content": as_text(content)}


def chat_in(given: Any) -> Chat | None:
    chat = given.get("messages") if isinstance(given, dict) else given
    is_chat = isinstance(chat, list) and chat and all(isinstance(m, dict) and "role" in m for m in chat)
    return chat if is_chat else None


def as_chat(given: Any) -> Chat:
    """Any other input is one user message."""
    return chat_in(given) or [message("user", given)]


def last_said(given: Any) -> str:
    """An input as text: of a chat, its length and its last message."""
    if (chat := chat_in(given)) and chat[-1].get("content"):
        return f"[chat of {len(chat)}] {as_text(chat[-1]['content'])}"
    return as_text(given)


def brief_input(given: Any, length: int = 48) -> str:
    """For a table in the terminal."""
    return brief(last_said(given), length)
