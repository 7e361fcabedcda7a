"""Endpoints, and the jobs and deliveries that call them."""

from typing import Any

from sqlalchemy import ForeignKeyConstraint, Index
from sqlmodel import Field

from evalshelf.contracts.endpoints import AnyEndpointKind, DeliveryStatus
from evalshelf.contracts.jobs import AnyJobKind
from evalshelf.contracts.runs import RunStatus
from evalshelf.store.tables.base import (
    DOCUMENT,
    NO_REUSE,
    SERIAL,
    Authored,
    Row,
    big,
    choice,
    key,
    owner,
    partial,
    serial,
)


class EndpointRow(Row, table=True):
    __tablename__ = "endpoint"
    tenant_id: int = owner("tenant", primary_key=True)
    name: str = key()
    kind: AnyEndpointKind = choice()
    url: str
    key_env: str | None
    key_header: str | None


class JobRow(Authored, table=True):
    __tablename__ = "job"
    __table_args__ = (
        # The next job to claim.
        Index("job_by_lease", "lease_until", **partial("lease_until IS NOT NULL")),
        # A run's jobs.
        Index("job_by_run", "run_pk"),
        # The list of jobs, newest first.
        Index("job_by_dataset", "dataset_id", "id"),
        NO_REUSE,
    )
    id: int = serial()
    dataset_id: int = owner("dataset")
    run_pk: int | None = Field(foreign_key="run.id", ondelete="CASCADE", sa_type=SERIAL)
    kind: AnyJobKind = choice()
    status: RunStatus = choice()
    cancelled: bool
    # What was asked for, which only the job's kind reads.
    request: dict[str, Any] = Field(sa_type=DOCUMENT)
    # Whether the run is the job's own, and so ends as the job does.
    fills_run: bool
    concurrency: int
    endpoint: str
    model: str | None
    # The judge that it runs or tests.
    score_name: str | None
    criteria: str | None
    judge_version: int | None
    # An UntilClear, with the baseline's id, if it runs until the verdict is clear.
    until_clear: dict[str, Any] | None = Field(sa_type=DOCUMENT)
    # Whether whoever started it may read traces, whose answers a judge would pass on.
    reads_traces: bool
    done: int
    total: int
    error: str | None
    waiting: str | None
    result: dict[str, Any] | None = Field(sa_type=DOCUMENT)
    input_tokens: int = big()
    output_tokens: int = big()
    # Any worker may claim the job after this time. Null once it has ended.
    lease_until: int | None = big()
    # Counts the claims. A worker writes only while its own is the newest.
    claims: int
    # The sum of its judges' `Use`s. The agent's are its run's.
    usage: str | None


class DeliveryRow(Row, table=True):
    """One event on its way to one webhook."""

    __tablename__ = "delivery"
    __table_args__ = (
        ForeignKeyConstraint(
            ["tenant_id", "endpoint"], ["endpoint.tenant_id", "endpoint.name"], ondelete="CASCADE"
        ),
        # The next to send.
        Index("delivery_by_due", "due_at", **partial("due_at IS NOT NULL")),
        # The last ones, in Settings.
        Index("delivery_by_tenant", "tenant_id", "id"),
        NO_REUSE,
    )
    id: int = serial()
    tenant_id: int = Field(sa_type=SERIAL)
    endpoint: str
    event_id: str
    type: str
    # The link is added to both when they are sent, since only a worker need know the public URL.
    text: str
    data: dict[str, Any] = Field(sa_type=DOCUMENT)
    path: str
    created_at: int = big()
    status: DeliveryStatus = choice()
    # Any worker may send it from then on. Null once it has ended.
    due_at: int | None = big()
    tries: int
    outcome: str | None
