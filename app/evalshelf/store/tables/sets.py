"""Sets, revisions and cases."""

from typing import Any

from sqlalchemy import Index
from sqlmodel import Field

from evalshelf.store.tables.base import (
    DOCUMENT,
    NO_REUSE,
    Authored,
    Row,
    big,
    key,
    ordered,
    owner,
    partial,
    serial,
)


class SetRow(Authored, table=True):
    __tablename__ = "eval_set"
    __table_args__ = (
        # Opening a set by name, and the list of sets.
        Index("set_by_name", "dataset_id", "name", unique=True, **partial("deleted_at IS NULL")),
        NO_REUSE,
    )

    id: int = serial()
    dataset_id: int = owner("dataset")
    name: str = ordered()
    newest: int
    # How many of its active cases have each tag, so that the filter need not read them all.
    tag_counts: dict[str, int] | None = Field(sa_type=DOCUMENT)
    # A deleted set stays, nameless, for as long as a run is pinned to it.
    deleted_at: int | None = big()


class RevisionRow(Authored, table=True):
    __tablename__ = "revision"

    set_id: int = owner("eval_set", primary_key=True)
    number: int = key()
    summary: str
    agent: str
    description: str | None
    set_metadata: dict[str, Any] | None = Field(sa_type=DOCUMENT)
    eval_id: int | None = big()
    # Active cases, by source kind.
    trace: int
    upload: int
    hand_written: int
    added: int
    removed: int
    changed: int


class CaseRow(Row, table=True):
    """One version of a case. Revision N is the rows with `added_in <= N < removed_in`."""

    __tablename__ = "case_version"
    __table_args__ = (
        # A revision's cases in order, whole or a page at a time.
        Index("case_in_order", "set_id", "position", "added_in", "removed_in", "archived"),
        # Whether an old trace is a case's source.
        Index("case_by_trace", "trace_id", **partial("trace_id IS NOT NULL")),
    )

    set_id: int = owner("eval_set", primary_key=True)
    case_id: str = ordered(primary_key=True)
    added_in: int = key()
    removed_in: int
    position: int = big()
    archived: bool
    source_kind: str
    trace_id: str | None = ordered()
    content_hash: str
    document: str
