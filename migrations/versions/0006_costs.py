"""What trials, traces, runs and jobs used of models, and the prices that admins set.

Evalshelf reads the traces that have tokens again right after this migration, which also adds up their runs.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ORDERED = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("trial", "trace", "run", "job"):
        op.add_column(table, sa.Column("usage", sa.String()))
    op.add_column("span", sa.Column("billing", sa.JSON()))
    op.create_table(
        "case_usage",
        sa.Column("run_pk", SERIAL, nullable=False),
        sa.Column("case_id", ORDERED, nullable=False),
        sa.Column("usage", sa.String(), nullable=False),
        sa.Column("trials", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_case_usage_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_pk", "case_id", name="pk_case_usage"),
    )
    op.create_table(
        "model_price",
        sa.Column("tenant_id", SERIAL, nullable=False),
        sa.Column("model", ORDERED, nullable=False),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("input_usd", "output_usd")),
        *(sa.Column(name, sa.Double()) for name in ("cached_usd", "cache_write_usd")),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenant.id"], name="fk_model_price_tenant_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("tenant_id", "model", name="pk_model_price"),
    )
    op.execute("UPDATE trace SET facets = NULL WHERE input_tokens > 0 OR output_tokens > 0")

    # A job's usage is that of its judges. An agent run's tokens mix those with the agent's.
    bind = op.get_bind()
    spent = "SELECT id, fills_run, model, input_tokens, output_tokens FROM job WHERE input_tokens > 0"
    for job_id, fills_run, model, tokens_in, tokens_out in bind.execute(sa.text(spent)).all():
        use = [] if fills_run else [model, tokens_in, tokens_out, 0, 0, None, 0]
        values = {"usage": json.dumps([use]), "id": job_id}
        bind.execute(sa.text("UPDATE job SET usage = :usage WHERE id = :id"), values)
