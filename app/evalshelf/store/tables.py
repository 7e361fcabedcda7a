"""The schema. Times are nanoseconds since the epoch, and users' JSON is kept as text.

Queries use Core, which is ten times faster than the ORM in bulk. Their rows have the same
attributes as these classes, and are typed as them.
"""

from typing import Any

from sqlalchemy import JSON, BigInteger, Double, ForeignKeyConstraint, Index, Integer, MetaData, Table, text
from sqlmodel import AutoString, Field, SQLModel

from evalshelf.contracts.accounts import Role, Scope
from evalshelf.contracts.runs import RunStatus
from evalshelf.contracts.scores import DataType, ScoreSource

# SQLite numbers a row by itself only when its key is exactly INTEGER.
_SERIAL: Any = BigInteger().with_variant(Integer, "sqlite")
_JSON: Any = JSON(none_as_null=True)
# A key, a link or a run may still name a deleted row, so its id must never come back.
_NO_REUSE = {"sqlite_autoincrement": True}

metadata = MetaData(
    naming_convention={"pk": "pk_%(table_name)s", "fk": "fk_%(table_name)s_%(column_0_name)s"}
)


def _id() -> Any:
    return Field(primary_key=True, sa_type=_SERIAL)


def _owner(table: str, primary_key: bool = False) -> Any:
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", sa_type=_SERIAL, primary_key=primary_key)


def _key() -> Any:
    return Field(primary_key=True)


def _big() -> Any:
    return Field(sa_type=BigInteger)


def _number() -> Any:
    return Field(sa_type=Double)


def _choice() -> Any:
    return Field(sa_type=AutoString)


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


class _Row(SQLModel):
    metadata = metadata


class Authored(_Row):
    username: str
    user_email: str
    user_full_name: str
    created_at: int = _big()


class TenantRow(_Row, table=True):
    __tablename__ = "tenant"
    __table_args__ = (Index("tenant_by_name", "name", unique=True), _NO_REUSE)

    id: int = _id()
    name: str


class DatasetRow(_Row, table=True):
    __tablename__ = "dataset"
    __table_args__ = (Index("dataset_by_name", "tenant_id", "name", unique=True), _NO_REUSE)

    id: int = _id()
    tenant_id: int = _owner("tenant")
    name: str


class UserRow(_Row, table=True):
    __tablename__ = "app_user"
    __table_args__ = (Index("user_by_email", "email", unique=True), _NO_REUSE)

    id: int = _id()
    email: str
    full_name: str
    password_hash: str
    is_instance_admin: bool


class MembershipRow(_Row, table=True):
    __tablename__ = "membership"

    user_id: int = _owner("app_user", primary_key=True)
    tenant_id: int = _owner("tenant", primary_key=True)
    role: Role = _choice()


class KeyRow(_Row, table=True):
    __tablename__ = "api_key"
    __table_args__ = (Index("key_by_hash", "key_hash", unique=True), _NO_REUSE)

    id: int = _id()
    tenant_id: int = _owner("tenant")
    name: str
    prefix: str
    key_hash: str
    # Null is unrestricted.
    scopes: list[Scope] | None = Field(sa_type=_JSON)
    dataset_ids: list[int] | None = Field(sa_type=_JSON)
    created_at: int = _big()


class SessionRow(_Row, table=True):
    __tablename__ = "browser_session"

    token_hash: str = _key()
    user_id: int = _owner("app_user")
    expires_at: int = _big()


class SetupLinkRow(_Row, table=True):
    __tablename__ = "setup_link"

    token_hash: str = _key()
    lands_in: str


class LoginAttemptRow(_Row, table=True):
    __tablename__ = "login_attempt"

    id: int = _id()
    email: str
    address: str
    created_at: int = _big()


class SetRow(Authored, table=True):
    __tablename__ = "eval_set"
    __table_args__ = (
        # Opening a set by name, and the list of sets.
        Index("set_by_name", "dataset_id", "name", unique=True, **_where("deleted_at IS NULL")),
        _NO_REUSE,
    )

    id: int = _id()
    dataset_id: int = _owner("dataset")
    name: str
    newest: int
    # A deleted set stays, nameless, for as long as a run is pinned to it.
    deleted_at: int | None = _big()


class RevisionRow(Authored, table=True):
    __tablename__ = "revision"

    set_id: int = _owner("eval_set", primary_key=True)
    number: int = _key()
    summary: str
    agent: str
    description: str | None
    set_metadata: dict[str, Any] | None = Field(sa_type=_JSON)
    # Active cases, by source kind.
    trace: int
    upload: int
    hand_written: int
    added: int
    removed: int
    changed: int


class CaseRow(_Row, table=True):
    """One version of a case. Revision N is the rows with `added_in <= N < removed_in`."""

    __tablename__ = "case_version"
    # A revision's cases in order, whole or a page at a time.
    __table_args__ = (Index("case_in_order", "set_id", "position", "added_in", "removed_in", "archived"),)

    set_id: int = _owner("eval_set", primary_key=True)
    case_id: str = _key()
    added_in: int = _key()
    removed_in: int
    position: int = _big()
    archived: bool
    source_kind: str
    trace_id: str | None
    content_hash: str
    document: str


class RunRow(Authored, table=True):
    __tablename__ = "run"
    __table_args__ = (
        Index("run_by_name", "dataset_id", "run_id", unique=True),
        # The list of runs, newest first.
        Index("run_by_time", "dataset_id", "created_at"),
        # A set's newest runs.
        Index("run_by_set", "set_id", "created_at"),
        _NO_REUSE,
    )

    id: int = _id()
    dataset_id: int = _owner("dataset")
    run_id: str
    agent: str
    agent_basis: int
    version: str
    version_basis: int
    set_name: str
    set_id: int | None = Field(foreign_key="eval_set.id", ondelete="CASCADE", sa_type=_SERIAL)
    set_revision: int | None
    status: RunStatus = _choice()
    # When a run that is fed by OTLP counts as completed, unless more arrives.
    quiet_at: int | None = _big()
    is_baseline: bool
    file_warnings: list[str] = Field(sa_type=_JSON)
    # RunTotals, rebuilt in the transaction of every write, so that lists never scan scores.
    totals: str


class UploadRow(_Row, table=True):
    """A file that a run has taken in, so that sending it again cannot undo a later one."""

    __tablename__ = "run_upload"

    run_pk: int = _owner("run", primary_key=True)
    digest: str = _key()


class TrialRow(_Row, table=True):
    __tablename__ = "trial"
    # The trials that a late span belongs to.
    __table_args__ = (Index("trial_by_trace", "trace_id", **_where("trace_id IS NOT NULL")),)

    run_pk: int = _owner("run", primary_key=True)
    case_id: str = _key()
    number: int = _key()
    trace_id: str | None
    agent_error: str | None
    latency_ms: float | None = _number()
    has_output: bool


class OutputRow(_Row, table=True):
    """Kept apart from the trials, which Compare scans."""

    __tablename__ = "trial_output"
    __table_args__ = (
        ForeignKeyConstraint(
            ["run_pk", "case_id", "number"],
            ["trial.run_pk", "trial.case_id", "trial.number"],
            ondelete="CASCADE",
        ),
    )

    run_pk: int = Field(primary_key=True, sa_type=_SERIAL)
    case_id: str = _key()
    number: int = _key()
    tools_called: list[str] | None = Field(sa_type=_JSON)
    output: Any = Field(sa_type=_JSON, nullable=True)


class ScoreRow(Authored, table=True):
    """Every score, from any source. Without a run it is a production score."""

    __tablename__ = "score"
    __table_args__ = (
        # A run's scores, and the one that a new score replaces.
        Index("score_in_run", "run_pk", "case_id", "trial", "name", "source", "span_id", unique=True),
        # An evaluator's production trend, and the record that a resent one repeats.
        Index(
            "score_in_production",
            *("dataset_id", "name", "created_at", "digest"),
            unique=True,
            **_where("run_pk IS NULL"),
        ),
        # A trace's scores.
        Index("score_by_trace", "dataset_id", "trace_id", **_where("trace_id IS NOT NULL")),
        _NO_REUSE,
    )

    id: int = _id()
    dataset_id: int = _owner("dataset")
    run_pk: int | None = Field(foreign_key="run.id", ondelete="CASCADE", sa_type=_SERIAL)
    case_id: str | None
    trial: int | None
    name: str
    source: ScoreSource = _choice()
    trace_id: str | None
    # Empty for none, because nulls never collide in a unique index.
    span_id: str
    digest: str | None
    value: float | None = _number()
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


class EvaluatorRow(_Row, table=True):
    """Every evaluator that has scored or been configured. It has a data type once it is configured."""

    __tablename__ = "evaluator"
    __table_args__ = (Index("evaluator_by_name", "dataset_id", "name", unique=True), _NO_REUSE)

    id: int = _id()
    dataset_id: int = _owner("dataset")
    name: str
    data_type: DataType | None = _choice()
    description: str | None
    categories: list[dict[str, Any]] | None = Field(sa_type=_JSON)
    min_value: float | None = _number()
    max_value: float | None = _number()
    pass_threshold: float | None = _number()
    higher_is_better: bool


class OriginRow(_Row, table=True):
    """Resource and scope attributes, which thousands of spans share."""

    __tablename__ = "span_origin"

    dataset_id: int = _owner("dataset", primary_key=True)
    digest: str = _key()
    resource: dict[str, Any] = Field(sa_type=_JSON)
    scope: dict[str, Any] = Field(sa_type=_JSON)


class SpanRow(_Row, table=True):
    __tablename__ = "span"
    # One agent's spans in a window, to build cases from.
    __table_args__ = (
        Index("span_by_agent", "dataset_id", "agent", "operation", "start_at", **_where("agent IS NOT NULL")),
    )

    dataset_id: int = _owner("dataset", primary_key=True)
    trace_id: str = _key()
    span_id: str = _key()
    parent_id: str | None
    name: str
    start_at: int = _big()
    end_at: int = _big()
    error: str | None
    role: str | None
    agent: str | None
    version: str | None
    operation: str | None
    tool: str | None
    input: str | None
    answer: str | None
    calls_tool: bool | None
    input_tokens: int
    output_tokens: int
    origin: str
    attributes: dict[str, Any] = Field(sa_type=_JSON)
    events: list[Any] = Field(sa_type=_JSON)


class ContentRow(_Row, table=True):
    """A span's GenAI content that came as a log record, before or after the span."""

    __tablename__ = "span_content"

    dataset_id: int = _owner("dataset", primary_key=True)
    trace_id: str = _key()
    span_id: str = _key()
    digest: str = _key()
    name: str
    created_at: int = _big()
    # Orders the messages of one request that share a time.
    position: int
    attributes: dict[str, Any] = Field(sa_type=_JSON)


class TraceRow(_Row, table=True):
    """What a trace's spans add up to, rebuilt whenever more of it arrives."""

    __tablename__ = "trace"
    __table_args__ = (
        # The list of traces, newest first; and the same for one agent.
        Index("trace_by_time", "dataset_id", "start_at"),
        Index("trace_by_agent", "dataset_id", "agent", "start_at"),
    )

    dataset_id: int = _owner("dataset", primary_key=True)
    trace_id: str = _key()
    name: str
    agent: str | None
    agent_span_id: str | None
    start_at: int = _big()
    end_at: int = _big()
    span_count: int
    input_tokens: int = _big()
    output_tokens: int = _big()
    agent_error: str | None
    tools: list[str] = Field(sa_type=_JSON)
    input: str | None
    answer: str | None


def table(model: type[SQLModel]) -> Table:
    return metadata.tables[str(model.__tablename__)]
