"""Eval sets that hold conversations, as Google's Agent Development Kit writes them: one case a turn."""

from typing import Any

from evalshelf.formats.files.table import Table, plain
from evalshelf.formats.messages import find_messages


def one_row_a_turn(table: Table) -> Table:
    if not table.rows or not all(_turns(row.cells) for row in table.rows):
        return table
    turns = Table(table.shape, problems=table.problems, warnings=table.warnings)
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


def _tools_in(events: Any) -> list[str]:
    return [name for message in find_messages(events) for name in message.tool_calls]
