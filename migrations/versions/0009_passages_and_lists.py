"""Passages that spans share, large traces that are added up when they are read, and what lists need.

Spans that are stored already stay as they are.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_IN_ORDER = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("span", "span_content"):
        op.add_column(table, sa.Column("packed_size", sa.Integer()))
        op.add_column(table, sa.Column("packed", sa.LargeBinary()))
    op.add_column("span", sa.Column("packed_calls", sa.LargeBinary()))
    op.create_table(
        "passage",
        *_of_dataset("passage"),
        sa.Column("digest", _IN_ORDER, nullable=False),
        sa.Column("uses", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "digest", name="pk_passage"),
    )
    op.create_table(
        "passage_use",
        sa.Column("id", _SERIAL, nullable=False),
        *_of_dataset("passage_use"),
        sa.Column("trace_id", _IN_ORDER, nullable=False),
        sa.Column("digests", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_passage_use"),
    )
    op.create_index("passage_use_by_trace", "passage_use", ["dataset_id", "trace_id"])

    op.add_column("trace", sa.Column("behind_since", sa.BigInteger()))
    _index("trace_behind", "trace", "behind_since IS NOT NULL", "dataset_id", "trace_id")
    _list_traces()
    _list_scores()


def _list_traces() -> None:
    op.add_column("trace", sa.Column("is_replay", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("""
        UPDATE trace SET is_replay = true WHERE (dataset_id, trace_id) IN (
            SELECT dataset_id, trace_id FROM replay
            UNION
            SELECT dataset_id, trace_id FROM trial JOIN run ON run.id = run_pk WHERE trace_id IS NOT NULL
        )
    """)
    op.drop_index("trace_by_time", "trace")
    listed = ["trace_id", "is_replay", "end_at", "input_tokens", "output_tokens", "agent"]
    if op.get_bind().dialect.name == "sqlite":
        op.create_index("trace_by_time", "trace", ["dataset_id", "start_at", *listed, "facets"])
        op.create_index("trace_by_id", "trace", ["dataset_id", "trace_id", "start_at", "is_replay", "agent"])
    else:
        op.create_index("trace_in_time", "trace", ["dataset_id", "start_at"], postgresql_include=listed)
    _index("trace_replays", "trace", "is_replay", "dataset_id", "start_at")
    _index("trace_crashed", "trace", "agent_error IS NOT NULL", "dataset_id", "start_at")


def _list_scores() -> None:
    deciding = "trace_id IS NOT NULL AND (NOT passed OR source <> 'harness')"
    _index(
        "score_deciding",
        "score",
        deciding,
        "dataset_id",
        "name",
        "trace_id",
        "source",
        "passed",
        "superseded",
    )
    kind = "dataset_id", "name", "source", "judge_version"
    _index("score_by_kind", "score", "id > 0", *kind, "id")
    _index("score_by_person", "score", "user_email <> ''", "dataset_id", "user_email", "id")
    op.create_table(
        "score_count",
        *_of_dataset("score_count"),
        sa.Column("name", _IN_ORDER, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("judge_version", sa.Integer(), nullable=False),
        sa.Column("scores", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint(*kind, name="pk_score_count"),
    )
    op.execute("""
        INSERT INTO score_count SELECT dataset_id, name, source, judge_version, count(*) FROM score
        WHERE id > 0 GROUP BY dataset_id, name, source, judge_version
    """)


def _of_dataset(table: str) -> tuple[Any, ...]:
    owner = sa.ForeignKeyConstraint(
        ["dataset_id"], ["dataset.id"], name=f"fk_{table}_dataset_id", ondelete="CASCADE"
    )
    return sa.Column("dataset_id", _SERIAL, nullable=False), owner


def _index(name: str, table: str, condition: str, *columns: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, list(columns), sqlite_where=where, postgresql_where=where)
