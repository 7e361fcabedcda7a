"""Endpoints, jobs, rubrics, human scores and classification evals."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "endpoint",
        sa.Column("tenant_id", ID, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("key_env", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenant.id"], name="fk_endpoint_tenant_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("tenant_id", "name", name="pk_endpoint"),
    )
    op.create_table(
        "eval_definition",
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("user_email", sa.String(), nullable=False),
        sa.Column("user_full_name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("config", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_eval_definition_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_eval_definition"),
        sqlite_autoincrement=True,
    )
    op.create_index("definition_by_name", "eval_definition", ["dataset_id", "agent", "name"], unique=True)
    op.create_table(
        "definition_run",
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("user_email", sa.String(), nullable=False),
        sa.Column("user_full_name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("definition_id", ID, nullable=False),
        sa.Column("run_pk", ID, nullable=False),
        sa.Column("counts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("members", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["definition_id"],
            ["eval_definition.id"],
            name="fk_definition_run_definition_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_definition_run_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_definition_run"),
        sqlite_autoincrement=True,
    )
    op.create_index("definition_run_by_run", "definition_run", ["run_pk"], unique=False)
    op.create_table(
        "job",
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("user_email", sa.String(), nullable=False),
        sa.Column("user_full_name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("run_pk", ID, nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("cancelled", sa.Boolean(), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("reads_traces", sa.Boolean(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("lease_until", sa.BigInteger(), nullable=True),
        sa.Column("claims", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_job_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_job"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "job_by_lease",
        "job",
        ["lease_until"],
        unique=False,
        sqlite_where=sa.text("lease_until IS NOT NULL"),
        postgresql_where=sa.text("lease_until IS NOT NULL"),
    )
    op.create_index("job_by_run", "job", ["run_pk"], unique=False)
    op.add_column("evaluator", sa.Column("criteria", sa.String(), nullable=True))
    op.add_column("revision", sa.Column("eval_id", sa.BigInteger(), nullable=True))
    op.add_column("run", sa.Column("run_metadata", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("score", sa.Column("data_type", sa.String(), nullable=True))
    op.add_column("score", sa.Column("config_id", sa.BigInteger(), nullable=True))
