"""Classification evals and their results."""

from typing import Any

from sqlalchemy import Index
from sqlmodel import Field

from evalshelf.store.tables.base import DOCUMENT, NO_REUSE, Authored, owner, serial


class DefinitionRow(Authored, table=True):
    __tablename__ = "eval_definition"
    __table_args__ = (Index("definition_by_name", "dataset_id", "agent", "name", unique=True), NO_REUSE)
    id: int = serial()
    dataset_id: int = owner("dataset")
    agent: str
    name: str
    config: dict[str, Any] = Field(sa_type=DOCUMENT)
    # Rises when its field or its tag is edited.
    version: int


class DefinitionRunRow(Authored, table=True):
    __tablename__ = "definition_run"
    # A run's classifications.
    __table_args__ = (Index("definition_run_by_run", "run_pk"), NO_REUSE)
    id: int = serial()
    definition_id: int = owner("eval_definition")
    run_pk: int = owner("run")
    # The definition's, as it was then.
    config: dict[str, Any] = Field(sa_type=DOCUMENT, nullable=True)
    warnings: list[str] | None = Field(sa_type=DOCUMENT)
    # For each cell: how many trials fell in it, and which, as [case id, trial].
    counts: dict[str, int] = Field(sa_type=DOCUMENT)
    members: dict[str, Any] = Field(sa_type=DOCUMENT)
