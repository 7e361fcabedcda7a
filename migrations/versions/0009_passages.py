"""Passages that spans share, and large traces that are added up when they are read.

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


def _of_dataset(table: str) -> tuple[Any, ...]:
    owner = sa.ForeignKeyConstraint(
        ["dataset_id"], ["dataset.id"], name=f"fk_{table}_dataset_id", ondelete="CASCADE"
    )
    return sa.Column("dataset_id", _SERIAL, nullable=False), owner


def _index(name: str, table: str, condition: str, *columns: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, list(columns), sqlite_where=where, postgresql_where=where)
