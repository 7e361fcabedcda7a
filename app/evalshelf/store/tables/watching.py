"""Monitors, alerts, and the daily totals of production."""

from typing import Any

from sqlalchemy import BigInteger, Index
from sqlmodel import Field

from evalshelf.contracts.alerts import Ending
from evalshelf.contracts.monitors import TaskState
from evalshelf.store.tables.base import (
    DOCUMENT,
    NO_REUSE,
    Authored,
    Row,
    big,
    choice,
    key,
    ordered,
    owner,
    partial,
    real,
    serial,
)

IS_OPEN = "closed_at IS NULL"


class ScoreDayRow(Row, table=True):
    """The sum of a day's production scores, changed in the transaction that changes those."""

    __tablename__ = "score_day"

    dataset_id: int = owner("dataset", primary_key=True)
    # Since the epoch, in UTC.
    day: int = key()
    agent: str = ordered(primary_key=True)
    name: str = ordered(primary_key=True)
    judge_version: int = key()
    counted: bool = key()
    results: int = big()
    passes: int = big()
    failures: int = big()
    errors: int = big()
    # How many have a number, and the sum of those.
    numbers: int = big()
    total: float = real()
    # How many a number decided, and how many one outside 0 to 1.
    by_number: int = big()
    off_scale: int = big()


class TraceDayRow(Row, table=True):
    """The sum of a day's settled production traces."""

    __tablename__ = "trace_day"

    dataset_id: int = owner("dataset", primary_key=True)
    agent: str = ordered(primary_key=True)
    day: int = key()
    # Empty if unknown.
    version: str = ordered(primary_key=True)
    model: str = ordered(primary_key=True)
    traces: int = big()
    crashes: int = big()
    # The rest of its `Traffic`.
    spent: str


class MonitorRow(Authored, table=True):
    __tablename__ = "monitor"
    __table_args__ = (
        # A dataset's monitors.
        Index("monitor_by_agent", "dataset_id", "agent", "name", unique=True),
        # The next to claim.
        Index("monitor_by_due", "due_at", **partial("due_at IS NOT NULL")),
        NO_REUSE,
    )

    id: int = serial()
    dataset_id: int = owner("dataset")
    name: str
    agent: str
    judge: str | None
    check: Any = Field(sa_type=DOCUMENT, nullable=True)
    sample: float = real()
    filters: list[dict[str, Any]] = Field(sa_type=DOCUMENT)
    daily_limit: int
    since: int | None = big()
    enabled: bool
    # Grows when what it asks changes, so that alerts do not blame that on the agent.
    revision: int
    # Traces that arrive from then on are live.
    started_at: int = big()
    # How far back the search for `since` has come. Null once it is done.
    scanned_at: int | None = big()
    scanned_id: str | None
    # When it has work next. Null while it has none.
    due_at: int | None = big()
    # As for a job.
    lease_until: int = big()
    claims: int
    # Why its calls fail, how often in a row, and when it tries again.
    trouble: str | None
    setbacks: int
    retry_at: int = big()
    # When a call last worked.
    worked_at: int = big()
    # Of that day: the calls, each counted before it is made, and the live traces that were let in.
    day: int
    calls: int
    admitted: int
    scored: int = big()
    errors: int = big()
    last_error: str | None
    # By reason, the skipped traces of earlier days, whose tasks are gone.
    skipped: dict[str, int] = Field(sa_type=DOCUMENT)
    usage: str | None


class TaskRow(Row, table=True):
    """A trace that a monitor has yet to score, or has skipped today."""

    __tablename__ = "monitor_task"
    # The next to score, and how many are in each state.
    __table_args__ = (Index("task_in_order", "monitor_id", "state", "put_off_at", "is_early", "ended_at"),)

    monitor_id: int = owner("monitor", primary_key=True)
    trace_id: str = ordered(primary_key=True)
    state: TaskState = choice()
    # Taken in by `since`.
    is_early: bool
    ended_at: int = big()
    queued_at: int = big()
    # When it was skipped or its call last failed, if ever. It then goes behind the others.
    put_off_at: int = big()
    # How often it has failed again after another trace's call had worked.
    strikes: int
    due_at: int = big()


class WatchRow(Row, table=True):
    """Where the sequential test stands, for one agent and evaluator."""

    __tablename__ = "watch"

    dataset_id: int = owner("dataset", primary_key=True)
    agent: str = ordered(primary_key=True)
    # Empty for crashes.
    evaluator: str = ordered(primary_key=True)
    # A `Watch`.
    state: str
    alert_id: int | None = Field(sa_type=BigInteger)


class AlertRow(Row, table=True):
    __tablename__ = "alert"
    __table_args__ = (
        # The list, newest first.
        Index("alert_by_dataset", "dataset_id", "id"),
        # The count in the sidebar.
        Index("alert_open", "dataset_id", **partial(IS_OPEN)),
        NO_REUSE,
    )

    id: int = serial()
    dataset_id: int = owner("dataset")
    agent: str
    evaluator: str | None
    started_at: int = big()
    # The time of its last score.
    last_at: int = big()
    opened_at: int = big()
    closed_at: int | None = big()
    closed_because: Ending | None = choice()
    closed_by: str | None
    before_count: int
    before_failures: int
    after_count: int = big()
    after_failures: int = big()
    # The same two, when it opened.
    opening_count: int = big()
    opening_failures: int = big()
