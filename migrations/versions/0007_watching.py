"""Monitors, alerts, webhooks and the daily totals of production.

Stored traces and production scores get the arrival time 0. A worker then counts them, and they only teach
alerts the usual rate.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ORDERED = sa.String().with_variant(sa.String(collation="C"), "postgresql")
TEXT, INT, BIG, REAL, BOOL = sa.String, sa.Integer, sa.BigInteger, sa.Double, sa.Boolean
SUM_SCORES = """
    INSERT INTO score_day (dataset_id, day, agent, name, judge_version, counted,
        results, passes, failures, errors, numbers, total, by_number, off_scale)
    SELECT dataset_id, created_at / 86400000000000, agent, name, judge_version, FALSE,
        count(*), count(*) FILTER (WHERE passed), count(*) FILTER (WHERE NOT passed), count(error),
        count(value) FILTER (WHERE error IS NULL), coalesce(sum(value) FILTER (WHERE error IS NULL), 0),
        count(*) FILTER (WHERE number_decides),
        count(*) FILTER (WHERE number_decides AND value NOT BETWEEN -0.000001 AND 1.000001)
    FROM score WHERE run_pk IS NULL GROUP BY 1, 2, 3, 4, 5
"""


def upgrade() -> None:
    for column in _columns(TEXT, "lacks? counted?") + _columns(BIG, "changed_at?"):
        op.add_column("trace", column)
    op.execute("UPDATE trace SET changed_at = 0")
    _index("trace_unsettled", "trace", "dataset_id changed_at start_at", "changed_at IS NOT NULL")
    counted: sa.Column[bool] = sa.Column("counted", sa.Boolean(), nullable=False, server_default=sa.false())
    for column in [*_columns(BIG, "arrived_at?"), counted, *_columns(TEXT, "monitor?")]:
        op.add_column("score", column)
    op.execute("UPDATE score SET arrived_at = 0 WHERE run_pk IS NULL AND source != 'human'")
    _index("score_unseen", "score", "dataset_id arrived_at id", "arrived_at IS NOT NULL")
    _totals()
    _monitors()
    _alerts()
    _webhooks()


def _totals() -> None:
    _table("replay", "dataset_id trace_id", _columns(ORDERED, "trace_id") + _columns(BIG, "created_at"))
    _table(
        "score_day",
        "dataset_id day agent name judge_version counted",
        _columns(INT, "day judge_version")
        + _columns(ORDERED, "agent name")
        + _columns(BOOL, "counted")
        + _columns(BIG, "results passes failures errors numbers by_number off_scale")
        + _columns(REAL, "total"),
    )
    op.execute(SUM_SCORES)
    _table(
        "trace_day",
        "dataset_id agent day version model",
        _columns(ORDERED, "agent version model")
        + _columns(INT, "day")
        + _columns(BIG, "traces crashes")
        + _columns(TEXT, "spent"),
    )


def _monitors() -> None:
    _table(
        "monitor",
        "id",
        _columns(TEXT, "username user_email user_full_name name agent judge?")
        + _columns(sa.JSON(), "check? filters skipped")
        + _columns(REAL, "sample")
        + _columns(BOOL, "enabled")
        + _columns(INT, "daily_limit revision claims setbacks day calls admitted")
        + _columns(BIG, "created_at since? started_at scanned_at? due_at? lease_until retry_at worked_at")
        + _columns(BIG, "scored errors")
        + _columns(TEXT, "scanned_id? trouble? last_error? usage?"),
    )
    op.create_index("monitor_by_agent", "monitor", ["dataset_id", "agent", "name"], unique=True)
    _index("monitor_by_due", "monitor", "due_at", "due_at IS NOT NULL")
    _table(
        "monitor_task",
        "monitor_id trace_id",
        _columns(ORDERED, "trace_id")
        + _columns(TEXT, "state")
        + _columns(BOOL, "is_early")
        + _columns(INT, "strikes")
        + _columns(BIG, "ended_at queued_at put_off_at due_at"),
        {"monitor_id": "monitor"},
    )
    _index("task_in_order", "monitor_task", "monitor_id state put_off_at is_early ended_at")


def _alerts() -> None:
    _table(
        "watch",
        "dataset_id agent evaluator",
        _columns(ORDERED, "agent evaluator") + _columns(TEXT, "state") + _columns(BIG, "alert_id?"),
    )
    _table(
        "alert",
        "id",
        _columns(TEXT, "agent evaluator? closed_because? closed_by?")
        + _columns(BIG, "started_at last_at opened_at closed_at? after_count after_failures")
        + _columns(INT, "before_count before_failures")
        + _columns(BIG, "opening_count opening_failures"),
    )
    _index("alert_by_dataset", "alert", "dataset_id id")
    _index("alert_open", "alert", "dataset_id", "closed_at IS NULL")


def _webhooks() -> None:
    to_endpoint = sa.ForeignKeyConstraint(
        ["tenant_id", "endpoint"],
        ["endpoint.tenant_id", "endpoint.name"],
        name="fk_delivery_tenant_id",
        ondelete="CASCADE",
    )
    of_delivery = (
        _columns(SERIAL, "tenant_id")
        + _columns(BIG, "created_at due_at?")
        + _columns(INT, "tries")
        + _columns(TEXT, "endpoint event_id type status outcome? text path")
        + _columns(sa.JSON(), "data")
    )
    _table("delivery", "id", [*of_delivery, to_endpoint], {})
    _index("delivery_by_due", "delivery", "due_at", "due_at IS NOT NULL")
    _index("delivery_by_tenant", "delivery", "tenant_id id")
    of_review = _columns(BIG, "due_at?") + _columns(BOOL, "is_told")
    _table("run_review", "run_pk", of_review, {"run_pk": "run", "baseline_pk": "run"})
    _index("review_by_due", "run_review", "due_at", "due_at IS NOT NULL")


def _columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    """One whose name ends in ? may be null."""
    return [sa.Column(name.rstrip("?"), kind, nullable=name.endswith("?")) for name in names.split()]


def _table(name: str, key: str, parts: list[Any], owners: dict[str, str] | None = None) -> None:
    """By default it belongs to a dataset."""
    owners = {"dataset_id": "dataset"} if owners is None else owners
    op.create_table(
        name,
        *_columns(SERIAL, " ".join(["id"] * (key == "id") + [*owners])),
        *parts,
        *(
            sa.ForeignKeyConstraint([column], [f"{table}.id"], name=f"fk_{name}_{column}", ondelete="CASCADE")
            for column, table in owners.items()
        ),
        sa.PrimaryKeyConstraint(*key.split(), name=f"pk_{name}"),
        sqlite_autoincrement=key == "id",
    )


def _index(name: str, table: str, columns: str, condition: str | None = None) -> None:
    where = None if condition is None else sa.text(condition)
    op.create_index(name, table, columns.split(), sqlite_where=where, postgresql_where=where)
