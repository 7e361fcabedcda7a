"""Sessions, models and whole tool calls of traces; a trial's chat; scores that name a model's response.

Evalshelf reads every stored trace again right after this migration, since it leaves their `facets` null.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("trial_output", sa.Column("chat", sa.JSON()))
    op.add_column("score", sa.Column("response_id", sa.String()))
    _index("score_by_response", "score", "response_id IS NOT NULL AND trace_id IS NULL", "response_id")

    of_span: list[sa.Column[Any]] = [
        *(sa.Column(name, sa.String()) for name in ("session_id", "model", "response_id")),
        *(sa.Column(name, sa.Boolean()) for name in ("over_mcp", "has_history", "is_ok")),
        *(sa.Column(name, sa.JSON()) for name in ("calls", "earlier_calls")),
        sa.Column("kind", sa.Integer()),
    ]
    for column in of_span:
        op.add_column("span", column)
    _index("span_by_response", "span", "response_id IS NOT NULL", "response_id")

    # SQLite reads a row from its start, so what filters look at goes before the long texts.
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    with op.batch_alter_table("trace", recreate="always" if is_sqlite else "never") as batch:
        filtered: list[sa.Column[Any]] = [
            sa.Column("stands_in", sa.Boolean(), nullable=False, server_default=sa.false()),
            *(sa.Column(name, sa.String()) for name in ("session_id", "model", "facets")),
        ]
        for column in filtered:
            batch.add_column(column, insert_before="agent_error" if is_sqlite else None)
        batch.add_column(sa.Column("later_calls", sa.JSON()))
        # A call of which only the name is known is stored as that name.
        batch.alter_column("tools", new_column_name="tool_calls")
    _index("trace_by_session", "trace", "session_id IS NOT NULL", "session_id", "start_at")
    _index("trace_by_stand_in", "trace", "stands_in", "agent", "start_at")
    _index("trace_unread", "trace", "facets IS NULL", "trace_id")


def _index(name: str, table: str, condition: str, *columns: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, ["dataset_id", *columns], sqlite_where=where, postgresql_where=where)
