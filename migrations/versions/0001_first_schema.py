"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ORDERED = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "app_user",
        sa.Column("id", ID, nullable=False),
        sa.Column("email", ORDERED, nullable=False),
        sa.Column("full_name", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=False),
        sa.Column("is_instance_admin", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_app_user"),
        sqlite_autoincrement=True,
    )
    op.create_index("user_by_email", "app_user", ["email"], unique=True)
    op.create_table(
        "login_attempt",
        sa.Column("id", ID, nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_login_attempt"),
    )
    op.create_table(
        "oauth_client",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("registration", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_oauth_client"),
    )
    op.create_table(
        "setup_link",
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("lands_in", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("token_hash", name="pk_setup_link"),
    )
    op.create_table(
        "tenant",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tenant"),
        sqlite_autoincrement=True,
    )
    op.create_index("tenant_by_name", "tenant", ["name"], unique=True)
    op.create_table(
        "api_key",
        sa.Column("id", ID, nullable=False),
        sa.Column("tenant_id", ID, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("prefix", sa.String(), nullable=False),
        sa.Column("key_hash", sa.String(), nullable=False),
        sa.Column("scopes", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("dataset_ids", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenant.id"], name="fk_api_key_tenant_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_api_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("key_by_hash", "api_key", ["key_hash"], unique=True)
    op.create_table(
        "browser_session",
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["app_user.id"], name="fk_browser_session_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token_hash", name="pk_browser_session"),
    )
    op.create_table(
        "dataset",
        sa.Column("id", ID, nullable=False),
        sa.Column("tenant_id", ID, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenant.id"], name="fk_dataset_tenant_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_dataset"),
        sqlite_autoincrement=True,
    )
    op.create_index("dataset_by_name", "dataset", ["tenant_id", "name"], unique=True)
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
        "membership",
        sa.Column("user_id", ID, nullable=False),
        sa.Column("tenant_id", ID, nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenant.id"], name="fk_membership_tenant_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["app_user.id"], name="fk_membership_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "tenant_id", name="pk_membership"),
    )
    op.create_table(
        "oauth_grant",
        sa.Column("id", ID, nullable=False),
        sa.Column("client_id", sa.String(), nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("tenant_id", ID, nullable=False),
        sa.Column("scopes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["client_id"], ["oauth_client.id"], name="fk_oauth_grant_client_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenant.id"], name="fk_oauth_grant_tenant_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["app_user.id"], name="fk_oauth_grant_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_oauth_grant"),
        sqlite_autoincrement=True,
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
        "eval_set",
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("user_email", sa.String(), nullable=False),
        sa.Column("user_full_name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("name", ORDERED, nullable=False),
        sa.Column("newest", sa.Integer(), nullable=False),
        sa.Column("tag_counts", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("deleted_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_eval_set_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_eval_set"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "set_by_name",
        "eval_set",
        ["dataset_id", "name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "evaluator",
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("data_type", sa.String(), nullable=True),
        sa.Column("description", sa.String(), nullable=True),
        sa.Column("categories", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("min_value", sa.Double(), nullable=True),
        sa.Column("max_value", sa.Double(), nullable=True),
        sa.Column("pass_threshold", sa.Double(), nullable=True),
        sa.Column("higher_is_better", sa.Boolean(), nullable=False),
        sa.Column("criteria", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_evaluator_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_evaluator"),
        sqlite_autoincrement=True,
    )
    op.create_index("evaluator_by_name", "evaluator", ["dataset_id", "name"], unique=True)
    op.create_table(
        "oauth_token",
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("grant_id", ID, nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("scopes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.Column("spent", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["grant_id"], ["oauth_grant.id"], name="fk_oauth_token_grant_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token_hash", name="pk_oauth_token"),
    )
    op.create_index("token_by_grant", "oauth_token", ["grant_id"], unique=False)
    op.create_table(
        "span",
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("trace_id", ORDERED, nullable=False),
        sa.Column("span_id", ORDERED, nullable=False),
        sa.Column("parent_id", sa.String(), nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("start_at", sa.BigInteger(), nullable=False),
        sa.Column("end_at", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("role", sa.String(), nullable=True),
        sa.Column("agent", sa.String(), nullable=True),
        sa.Column("version", sa.String(), nullable=True),
        sa.Column("operation", sa.String(), nullable=True),
        sa.Column("tool", sa.String(), nullable=True),
        sa.Column("input", sa.String(), nullable=True),
        sa.Column("answer", sa.String(), nullable=True),
        sa.Column("calls_tool", sa.Boolean(), nullable=True),
        sa.Column("input_tokens", sa.Integer(), nullable=False),
        sa.Column("output_tokens", sa.Integer(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("attributes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("events", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_span_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "trace_id", "span_id", name="pk_span"),
    )
    op.create_index(
        "span_by_agent",
        "span",
        ["dataset_id", "agent", "operation", "start_at"],
        unique=False,
        sqlite_where=sa.text("agent IS NOT NULL"),
        postgresql_where=sa.text("agent IS NOT NULL"),
    )
    op.create_table(
        "span_content",
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("trace_id", ORDERED, nullable=False),
        sa.Column("span_id", ORDERED, nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("attributes", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_span_content_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "trace_id", "span_id", "digest", name="pk_span_content"),
    )
    op.create_table(
        "span_origin",
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("resource", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("scope", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_span_origin_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "digest", name="pk_span_origin"),
    )
    op.create_table(
        "trace",
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("trace_id", ORDERED, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("agent", sa.String(), nullable=True),
        sa.Column("agent_span_id", ORDERED, nullable=True),
        sa.Column("start_at", sa.BigInteger(), nullable=False),
        sa.Column("end_at", sa.BigInteger(), nullable=False),
        sa.Column("span_count", sa.Integer(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("agent_error", sa.String(), nullable=True),
        sa.Column("tools", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("input", sa.String(), nullable=True),
        sa.Column("answer", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_trace_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "trace_id", name="pk_trace"),
    )
    op.create_index("trace_by_agent", "trace", ["dataset_id", "agent", "start_at"], unique=False)
    op.create_index("trace_by_time", "trace", ["dataset_id", "start_at"], unique=False)
    op.create_table(
        "case_version",
        sa.Column("set_id", ID, nullable=False),
        sa.Column("case_id", ORDERED, nullable=False),
        sa.Column("added_in", sa.Integer(), nullable=False),
        sa.Column("removed_in", sa.Integer(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.Column("source_kind", sa.String(), nullable=False),
        sa.Column("trace_id", ORDERED, nullable=True),
        sa.Column("content_hash", sa.String(), nullable=False),
        sa.Column("document", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["set_id"], ["eval_set.id"], name="fk_case_version_set_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("set_id", "case_id", "added_in", name="pk_case_version"),
    )
    op.create_index(
        "case_by_trace",
        "case_version",
        ["trace_id"],
        unique=False,
        sqlite_where=sa.text("trace_id IS NOT NULL"),
        postgresql_where=sa.text("trace_id IS NOT NULL"),
    )
    op.create_index(
        "case_in_order",
        "case_version",
        ["set_id", "position", "added_in", "removed_in", "archived"],
        unique=False,
    )
    op.create_table(
        "revision",
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("user_email", sa.String(), nullable=False),
        sa.Column("user_full_name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("set_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("summary", sa.String(), nullable=False),
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("description", sa.String(), nullable=True),
        sa.Column("set_metadata", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("eval_id", sa.BigInteger(), nullable=True),
        sa.Column("trace", sa.Integer(), nullable=False),
        sa.Column("upload", sa.Integer(), nullable=False),
        sa.Column("hand_written", sa.Integer(), nullable=False),
        sa.Column("added", sa.Integer(), nullable=False),
        sa.Column("removed", sa.Integer(), nullable=False),
        sa.Column("changed", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["set_id"], ["eval_set.id"], name="fk_revision_set_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("set_id", "number", name="pk_revision"),
    )
    op.create_table(
        "run",
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("user_email", sa.String(), nullable=False),
        sa.Column("user_full_name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("agent_basis", sa.Integer(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("version_basis", sa.Integer(), nullable=False),
        sa.Column("set_name", sa.String(), nullable=False),
        sa.Column("set_id", ID, nullable=True),
        sa.Column("set_revision", sa.Integer(), nullable=True),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("quiet_at", sa.BigInteger(), nullable=True),
        sa.Column("is_baseline", sa.Boolean(), nullable=False),
        sa.Column("run_metadata", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("file_warnings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("totals", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["dataset.id"], name="fk_run_dataset_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["set_id"], ["eval_set.id"], name="fk_run_set_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_run"),
        sqlite_autoincrement=True,
    )
    op.create_index("run_by_name", "run", ["dataset_id", "run_id"], unique=True)
    op.create_index("run_by_set", "run", ["set_id", "dataset_id", "created_at"], unique=False)
    op.create_index("run_by_set_name", "run", ["dataset_id", "set_name", "agent"], unique=False)
    op.create_index("run_by_time", "run", ["dataset_id", "created_at"], unique=False)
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
    op.create_table(
        "run_tally",
        sa.Column("run_pk", ID, nullable=False),
        sa.Column("packed", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_run_tally_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_pk", name="pk_run_tally"),
    )
    op.create_table(
        "run_upload",
        sa.Column("run_pk", ID, nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_run_upload_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_pk", "digest", name="pk_run_upload"),
    )
    op.create_table(
        "score",
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("user_email", sa.String(), nullable=False),
        sa.Column("user_full_name", sa.String(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("run_pk", ID, nullable=True),
        sa.Column("case_id", ORDERED, nullable=True),
        sa.Column("trial", sa.Integer(), nullable=True),
        sa.Column("name", ORDERED, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("trace_id", ORDERED, nullable=True),
        sa.Column("span_id", ORDERED, nullable=False),
        sa.Column("digest", sa.String(), nullable=True),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("passed", sa.Boolean(), nullable=True),
        sa.Column("number_decides", sa.Boolean(), nullable=False),
        sa.Column("label", sa.String(), nullable=True),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("evaluator", sa.String(), nullable=True),
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("agent_basis", sa.Integer(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("version_basis", sa.Integer(), nullable=False),
        sa.Column("explanation", sa.String(), nullable=True),
        sa.Column("data_type", sa.String(), nullable=True),
        sa.Column("config_id", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_score_dataset_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_score_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_score"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "score_by_trace",
        "score",
        ["dataset_id", "trace_id", "name", "passed"],
        unique=False,
        sqlite_where=sa.text("trace_id IS NOT NULL"),
        postgresql_where=sa.text("trace_id IS NOT NULL"),
    )
    op.create_index(
        "score_in_production",
        "score",
        ["dataset_id", "name", "created_at", "digest"],
        unique=True,
        sqlite_where=sa.text("run_pk IS NULL"),
        postgresql_where=sa.text("run_pk IS NULL"),
    )
    op.create_index(
        "score_in_run", "score", ["run_pk", "case_id", "trial", "name", "source", "span_id"], unique=True
    )
    op.create_table(
        "trial",
        sa.Column("run_pk", ID, nullable=False),
        sa.Column("case_id", ORDERED, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("trace_id", ORDERED, nullable=True),
        sa.Column("agent_error", sa.String(), nullable=True),
        sa.Column("latency_ms", sa.Double(), nullable=True),
        sa.Column("has_output", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["run_pk"], ["run.id"], name="fk_trial_run_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_pk", "case_id", "number", name="pk_trial"),
    )
    op.create_index(
        "trial_by_trace",
        "trial",
        ["trace_id"],
        unique=False,
        sqlite_where=sa.text("trace_id IS NOT NULL"),
        postgresql_where=sa.text("trace_id IS NOT NULL"),
    )
    op.create_table(
        "trial_output",
        sa.Column("run_pk", ID, nullable=False),
        sa.Column("case_id", ORDERED, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("tools_called", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("output", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_pk", "case_id", "number"],
            ["trial.run_pk", "trial.case_id", "trial.number"],
            name="fk_trial_output_run_pk",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_pk", "case_id", "number", name="pk_trial_output"),
    )
