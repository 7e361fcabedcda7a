"""Runs, trials, scores and evaluators."""

from typing import Any

from sqlalchemy import ForeignKeyConstraint, Index, false
from sqlmodel import Field

from evalshelf.contracts.runs import RunStatus
from evalshelf.contracts.scores import DataType, ScoreSource
from evalshelf.store.tables.base import (
    DOCUMENT,
    NO_REUSE,
    SERIAL,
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

SCORE_KEY = "run_pk", "case_id", "trial", "name", "source", "span_id", "judge_version"
AWAITS_SPAN = "response_id IS NOT NULL AND trace_id IS NULL"
UNSEEN = "arrived_at IS NOT NULL"
DECIDING, OF_A_PERSON = "trace_id IS NOT NULL AND (NOT passed OR source <> 'harness')", "user_email <> ''"
SCORE_KIND = "dataset_id", "name", "source", "judge_version"
# Always true. SQLite uses the index only for a query that says so, and else would prefer it to better ones.
LISTED = "id > 0"


class RunRow(Authored, table=True):
    __tablename__ = "run"
    __table_args__ = (
        Index("run_by_name", "dataset_id", "run_id", unique=True),
        # The list of runs, newest first.
        Index("run_by_time", "dataset_id", "created_at"),
        # A set's newest runs.
        Index("run_by_set", "set_id", "dataset_id", "created_at"),
        # The runs of a set that is not a stored one, and what runs can be filtered by.
        Index("run_by_set_name", "dataset_id", "set_name", "agent"),
        NO_REUSE,
    )

    id: int = serial()
    dataset_id: int = owner("dataset")
    run_id: str
    agent: str
    agent_basis: int
    version: str
    version_basis: int
    set_name: str
    set_id: int | None = Field(foreign_key="eval_set.id", ondelete="CASCADE", sa_type=SERIAL)
    set_revision: int | None
    status: RunStatus = choice()
    # When a run that is fed by OTLP counts as completed, unless more arrives.
    quiet_at: int | None = big()
    is_baseline: bool
    run_metadata: dict[str, Any] | None = Field(sa_type=DOCUMENT)
    file_warnings: list[str] = Field(sa_type=DOCUMENT)
    # RunTotals, kept current in the transaction of every write, so that lists never scan scores.
    totals: str
    # The sum of its trials' `Use`s, kept the same way.
    usage: str | None


class RunTallyRow(Row, table=True):
    """What the run's totals are made from. A write changes it by the cases that it touches."""

    __tablename__ = "run_tally"
    run_pk: int = owner("run", primary_key=True)
    # RunSums. Null after a migration, until the run is counted again.
    sums: str | None


class CaseTallyRow(Row, table=True):
    """One case's results in a run, so that neither a write nor Compare scans the run's scores."""

    __tablename__ = "case_tally"
    # Compare reads a run's rows in one sweep.
    __table_args__ = ({"sqlite_with_rowid": False},)

    run_pk: int = owner("run", primary_key=True)
    case_id: str = ordered(primary_key=True)
    # A CaseTally.
    packed: str
    # Without reruns. It finds the cases whose number is not the usual one.
    trials: int


class CaseUsageRow(Row, table=True):
    """What one case has added to its run's usage. Apart from its tally, which cases share."""

    __tablename__ = "case_usage"

    run_pk: int = owner("run", primary_key=True)
    case_id: str = ordered(primary_key=True)
    usage: str
    # Those that have any.
    trials: int


class RunReviewRow(Row, table=True):
    """A run that is to be compared with the baseline that its set had when it completed, for webhooks."""

    __tablename__ = "run_review"
    # The next to compare.
    __table_args__ = (Index("review_by_due", "due_at", **partial("due_at IS NOT NULL")),)

    run_pk: int = owner("run", primary_key=True)
    baseline_pk: int = owner("run")
    due_at: int | None = big()
    # Webhooks hear of a run once.
    is_told: bool


class UploadRow(Row, table=True):
    """A file that a run has taken in, so that sending it again cannot undo a later one."""

    __tablename__ = "run_upload"

    run_pk: int = owner("run", primary_key=True)
    digest: str = key()


class TrialRow(Row, table=True):
    __tablename__ = "trial"
    # The trials that a late span belongs to.
    __table_args__ = (Index("trial_by_trace", "trace_id", **partial("trace_id IS NOT NULL")),)

    run_pk: int = owner("run", primary_key=True)
    case_id: str = ordered(primary_key=True)
    number: int = key()
    trace_id: str | None = ordered()
    agent_error: str | None
    latency_ms: float | None = real()
    has_output: bool
    rerun: bool
    # The `Use`s that were reported.
    usage: str | None


class OutputRow(Row, table=True):
    """Kept apart from the trials, which counting scans."""

    __tablename__ = "trial_output"
    __table_args__ = (
        ForeignKeyConstraint(
            ["run_pk", "case_id", "number"],
            ["trial.run_pk", "trial.case_id", "trial.number"],
            ondelete="CASCADE",
        ),
    )

    run_pk: int = Field(primary_key=True, sa_type=SERIAL)
    case_id: str = ordered(primary_key=True)
    number: int = key()
    # Each a name, or an object with the known fields of a ToolCall.
    tools_called: list[Any] | None = Field(sa_type=DOCUMENT)
    output: Any = Field(sa_type=DOCUMENT, nullable=True)
    reasoning: str | None
    cut_off: bool | None
    chat: list[dict[str, Any]] | None = Field(sa_type=DOCUMENT)


class ScoreRow(Authored, table=True):
    """Every score, from any source. Without a run it is a production score."""

    __tablename__ = "score"
    __table_args__ = (
        # A run's scores, and the one that a new score replaces.
        Index("score_in_run", *SCORE_KEY, unique=True),
        # An evaluator's production trend, and the record that a resent one repeats.
        Index(
            "score_in_production",
            *("dataset_id", "name", "created_at", "digest"),
            unique=True,
            **partial("run_pk IS NULL"),
        ),
        # A trace's scores, and whether it fails an evaluator.
        Index(
            "score_by_trace", "dataset_id", "trace_id", "name", "passed", **partial("trace_id IS NOT NULL")
        ),
        # The traces that fail an evaluator, unless another score outranks that.
        Index(
            "score_deciding",
            *("dataset_id", "name", "trace_id", "source", "passed", "superseded"),
            **partial(DECIDING),
        ),
        # The list of scores: the newest of each kind that `score_count` has, and those of a person.
        Index("score_by_kind", *SCORE_KIND, "id", **partial(LISTED)),
        Index("score_by_person", "dataset_id", "user_email", "id", **partial(OF_A_PERSON)),
        # The scores that wait for the span of their model call.
        Index("score_by_response", "dataset_id", "response_id", **partial(AWAITS_SPAN)),
        # The scores that alerts have yet to look at, in order.
        Index("score_unseen", "dataset_id", "arrived_at", "id", **partial(UNSEEN)),
        NO_REUSE,
    )

    id: int = serial()
    dataset_id: int = owner("dataset")
    run_pk: int | None = Field(foreign_key="run.id", ondelete="CASCADE", sa_type=SERIAL)
    case_id: str | None = ordered()
    trial: int | None
    name: str = ordered()
    source: ScoreSource = choice()
    trace_id: str | None = ordered()
    # Empty for none, because nulls never collide in a unique index.
    span_id: str = ordered()
    # Of a record's content.
    digest: str | None
    value: float | None = real()
    passed: bool | None
    number_decides: bool
    label: str | None
    error: str | None
    evaluator: str | None
    agent: str
    agent_basis: int
    version: str
    version_basis: int
    explanation: str | None
    # Of a person's score.
    data_type: DataType | None = choice()
    config_id: int | None = big()
    # 0 for none, because nulls never collide in a unique index.
    judge_version: int = Field(sa_column_kwargs={"server_default": "0"})
    # Kept for comparisons, while another version of its judge counts in the run.
    superseded: bool = Field(sa_column_kwargs={"server_default": false()})
    # The model call that it is about, if it came without a trace id.
    response_id: str | None
    # Of a production score, until alerts have looked at it. 0 if it only teaches the usual rate.
    arrived_at: int | None = big()
    # Whether it is the one that counts for its production trace and its evaluator.
    counted: bool = Field(sa_column_kwargs={"server_default": false()})
    # The id and revision of the monitor that made it.
    monitor: str | None


class ScoreCountRow(Row, table=True):
    """How many scores there are of one kind, so that their list need not count them."""

    __tablename__ = "score_count"

    dataset_id: int = owner("dataset", primary_key=True)
    name: str = ordered(primary_key=True)
    source: str = key()
    judge_version: int = key()
    scores: int = big()


class EvaluatorRow(Row, table=True):
    """Every evaluator that has scored or been configured. It has a data type once it is configured."""

    __tablename__ = "evaluator"
    __table_args__ = (Index("evaluator_by_name", "dataset_id", "name", unique=True), NO_REUSE)

    id: int = serial()
    dataset_id: int = owner("dataset")
    name: str
    data_type: DataType | None = choice()
    description: str | None
    categories: list[dict[str, Any]] | None = Field(sa_type=DOCUMENT)
    min_value: float | None = real()
    max_value: float | None = real()
    pass_threshold: float | None = real()
    higher_is_better: bool
    # The saved judge.
    criteria: str | None
    llm_provider: str | None
    llm_name: str | None
