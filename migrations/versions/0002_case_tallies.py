"""A tally for each case in place of one for each run, and a job's settings as columns.

The tallies are derived data, which Evalshelf counts again from the scores right after this migration.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "case_tally",
        sa.Column("run_pk", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column(
            "case_id", sa.String().with_variant(sa.String(collation="C"), "postgresql"), nullable=False
        ),
        sa.Column("packed", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_case_tally_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_pk", "case_id", name="pk_case_tally"),
        sqlite_with_rowid=False,
    )
    with op.batch_alter_table("run_tally") as batch:
        batch.add_column(sa.Column("sums", sa.String()))
        batch.drop_column("packed")
    _add_job_columns()


def _add_job_columns() -> None:
    columns: list[sa.Column[Any]] = [
        sa.Column("fills_run", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("concurrency", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("endpoint", sa.String(), nullable=False, server_default=""),
        *(sa.Column(name, sa.String()) for name in ("model", "score_name", "criteria")),
    ]
    for column in columns:
        op.add_column("job", column)
    jobs = sa.table(
        "job",
        sa.column("id"),
        sa.column("kind"),
        sa.column("request", sa.JSON()),
        *(sa.column(column.name, column.type) for column in columns),
    )
    for job in op.get_bind().execute(sa.select(jobs.c.id, jobs.c.kind, jobs.c.request)).all():
        asked = job.request
        filled = jobs.update().values(
            fills_run=job.kind == "run",
            concurrency=asked["max_concurrency"],
            endpoint=asked.get("endpoint") or asked["llm_provider"],
            model=asked.get("model") or asked.get("llm_name"),
            score_name=asked.get("score_name"),
            criteria=asked.get("criteria"),
        )
        op.execute(filled.where(jobs.c.id == job.id))
