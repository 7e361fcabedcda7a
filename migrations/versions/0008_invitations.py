"""Invitations, reset links and single sign-on.

What removed members could still come back with ends now, as it does from here on when they are removed.
"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REMOVED = "SELECT id FROM app_user WHERE NOT is_instance_admin AND id NOT IN (SELECT user_id FROM membership)"
OF_FORMER_MEMBERS = """
    SELECT g.id FROM oauth_grant g JOIN app_user u ON u.id = g.user_id
    WHERE NOT u.is_instance_admin
        AND NOT EXISTS (SELECT 1 FROM membership m WHERE m.user_id = u.id AND m.tenant_id = g.tenant_id)
"""


def upgrade() -> None:
    op.add_column(
        "app_user", sa.Column("has_walked_in", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "account_link",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.Column("tenant_id", SERIAL, sa.ForeignKey("tenant.id", ondelete="CASCADE")),
        sa.Column("role", sa.String()),
        sa.Column("maker_id", SERIAL, sa.ForeignKey("app_user.id", ondelete="CASCADE")),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("link_by_hash", "account_link", ["token_hash"], unique=True)
    op.create_table(
        "identity",
        sa.Column("issuer", sa.String(), primary_key=True),
        sa.Column("subject", sa.String(), primary_key=True),
        sa.Column("user_id", SERIAL, sa.ForeignKey("app_user.id", ondelete="CASCADE"), nullable=False),
    )
    op.create_index("identity_by_user", "identity", ["user_id", "issuer"], unique=True)

    op.execute(f"UPDATE app_user SET password_hash = '' WHERE id IN ({REMOVED})")
    op.execute(f"DELETE FROM browser_session WHERE user_id IN ({REMOVED})")
    # SQLite does not cascade during a migration.
    op.execute(f"DELETE FROM oauth_token WHERE grant_id IN ({OF_FORMER_MEMBERS})")
    op.execute(f"DELETE FROM oauth_grant WHERE id IN ({OF_FORMER_MEMBERS})")
