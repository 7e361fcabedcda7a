"""Conversations in files: a list of turns to play, or one case a turn as Google's ADK records them."""

from typing import Any, NamedTuple

from evalshelf.formats.files.table import Table, plain
from evalshelf.formats.messages import KNOWN_ROLES, find_messages, last_input
from evalshelf.rules.common.chats import chat_in, message


class Turns(NamedTuple):
    input: Any
    follow_ups: list[Any]
    # Whether it scripts the agent's side too.
    has_replies: bool


def played(turns: list[Any]) -> Turns:
    """Texts, or messages. What stands before the first user message belongs to the input."""
    said = [next(iter(find_messages(turn)), None) if isinstance(turn, dict) else None for turn in turns]
    for one in said:
        if one and one.role not in KNOWN_ROLES:
            raise ValueError(f"has a turn with the role {one.role[:40]!r}. Write user or assistant")
    asked = [n for n, one in enumerate(said) if one is None or one.role == "user"]
    if not asked:
        raise ValueError("needs at least one user message")
    first, *later = (user_text(turns[n]) for n in asked)
    if before := [message(one.role, one.text) for one in said[: asked[0]] if one]:
        first = [*before, message("user", first)]
    return Turns(first, later, len(before) + len(asked) < len(turns))


def nested(value: Any) -> Turns | None:
    """A list of messages for each turn, as in `[[{"role": "user", …}]]`."""
    if not (isinstance(value, list) and value and all(isinstance(t, list) and chat_in(t) for t in value)):
        return None
    later = [said for turn in value[1:] for said in turn]
    follow_ups = [user_text(said) for said in later if said["role"] == "user"]
    return Turns(value[0], follow_ups, len(follow_ups) < len(later))


def user_text(turn: Any) -> Any:
    """What is no message is left to validation."""
    if isinstance(turn, dict):
        return last_input(find_messages({"role": "user"} | turn)) or turn
    return str(turn) if type(turn) in (int, float) else turn


def one_row_a_turn(table: Table) -> Table:
    if not table.rows or not all(_turns(row.cells) for row in table.rows):
        return table
    turns = table.emptied()
    for line, cells, _ in table.rows:
        name = _get(cells, "evalid")
        for number, turn in enumerate(_turns(cells), 1):
            steps = _get(turn, "intermediatedata")
            turns.add_object(
                line,
                {
                    "id": f"{str(name)[:120]}-{number}" if name else None,
                    "user_content": _text(_get(turn, "usercontent")),
                    "final_response": _text(_get(turn, "finalresponse")),
                    "tool_uses": _get(steps, "tooluses") or _tools_in(_get(steps, "invocationevents")),
                    "conversation": name,
                    "turn": number,
                },
            )
    return turns


def _turns(cells: dict[str, Any]) -> list[Any]:
    turns = _get(cells, "conversation")
    return turns if isinstance(turns, list) and any(_get(turn, "usercontent") for turn in turns) else []


def _get(holder: Any, name: str) -> Any:
    """Keys come in snake case or camel case."""
    return (
        next((v for k, v in holder.items() if plain(k) == name), None) if isinstance(holder, dict) else None
    )


def _text(content: Any) -> str | None:
    parts = _get(content, "parts")
    texts = [_get(part, "text") for part in parts] if isinstance(parts, list) else []
    return "\n".join(text for text in texts if isinstance(text, str)) or None


def _tools_in(events: Any) -> list[Any]:
    return [call for said in find_messages(events) for call in said.calls]
