"""Ragas' table, in any format that pandas writes."""

from contextlib import suppress

from evalshelf.formats.files import cells
from evalshelf.formats.files.table import Table
from evalshelf.formats.messages import find_messages
from evalshelf.rules.common.chats import message

_OF_A_SAMPLE = frozenset(
    [
        *("user_input", "response", "reference", "retrieved_contexts", "reference_contexts"),
        *("retrieved_context_ids", "reference_context_ids", "multi_responses", "rubrics"),
        *("reference_tool_calls", "reference_topics", "persona_name", "query_style", "query_length"),
        # Before version 0.2.
        *("question", "answer", "contexts", "ground_truth", "ground_truths"),
    ]
)


def adapt(table: Table) -> list[str] | None:
    """None for another table. Else the columns that may be metrics, in which a blank is a metric's error."""
    names = _OF_A_SAMPLE.intersection(table.columns)
    if not (("user_input" in names and len(names) > 1) or names >= {"question", "contexts"}):
        return None
    for _, row, _ in table.rows:
        with suppress(ValueError):
            turns = cells.listed(row.get("user_input"))
            said = find_messages(turns) if all(isinstance(turn, dict) for turn in turns) else []
            # A conversation holds the agent's side too, which another version words differently.
            if asked := [one.text for one in said if one.role == "user"]:
                row |= {
                    "user_input": asked[0],
                    "response": said[-1].text,
                    "tool_calls": [call for one in said for call in one.calls],
                    "chat": [
                        message(one.role, one.text) for one in said if one.role in ("user", "assistant")
                    ],
                }
                table.columns += [name for name in row if name not in table.columns]
    return [column for column in table.columns if column not in _OF_A_SAMPLE]
