"""Reruns, jobs that run until the verdict is clear, and yes and no where lower is better.

Evalshelf counts every run again right after this migration.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("trial", sa.Column("rerun", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("case_tally", sa.Column("trials", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("job", sa.Column("until_clear", sa.JSON()))
    _turn_answers_round()
    op.execute("UPDATE run_tally SET sums = NULL")


def _turn_answers_round() -> None:
    """Where lower is better, yes and true fail."""
    scores = sa.table("score", *map(sa.column, ("dataset_id", "name", "label", "error", "passed")))
    evaluators = sa.table("evaluator", *map(sa.column, ("dataset_id", "name", "higher_is_better")))
    lower = sa.select(evaluators.c.dataset_id, evaluators.c.name).where(
        evaluators.c.higher_is_better == sa.false()
    )
    decided = sa.tuple_(scores.c.dataset_id, scores.c.name).in_(lower), scores.c.error.is_(None)
    for label in op.get_bind().scalars(sa.select(scores.c.label).where(*decided).distinct()).all():
        if (word := (label or "").strip().lower()) in ("yes", "true", "no", "false"):
            passed = sa.true() if word in ("no", "false") else sa.false()
            op.execute(scores.update().where(*decided, scores.c.label == label).values(passed=passed))
