"""Eval sets and their history."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, model_validator

from evalshelf.contracts.base import Creator, Id, Input, Linked, Name, Output, RevisionNumber, Slug, optional
from evalshelf.contracts.cases import Case, Cases

SAVED_FROM_COMPARE = "Cases that regressed in "


class SetHeader(Linked, Creator):
    name: str
    agent: str
    description: str | None = optional()
    metadata: dict[str, Any] | None = optional()
    eval_id: int | None = optional()
    case_count: int
    revision: int
    created_at: datetime
    updated_at: datetime
    etag: str = Field(default="", exclude=True)


class EvalSet(SetHeader):
    cases: list[Case]


class Sources(Output):
    trace: int = 0
    upload: int = 0
    hand_written: int = 0


class SetSummary(SetHeader):
    sources: Sources


class SetList(Linked):
    items: list[SetSummary]


class SetFields(Input):
    null_clears = "metadata", "eval_id"

    agent: Name
    description: str | None = None
    metadata: dict[str, Any] | None = None
    eval_id: Id | None = Field(default=None, description="The classification eval that the set is for.")

    def own(self) -> dict[str, Any]:
        """Without the name and cases of a subclass."""
        return {name: getattr(self, name) for name in SetFields.model_fields}


class SetReplacement(SetFields):
    name: Slug | None = None
    cases: Cases = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _accept_a_pulled_set(cls, body: Any) -> Any:
        """What GET returns can be sent back as it is."""
        if not isinstance(body, dict):
            return body
        read_only = {*SetSummary.model_fields, "_links"} - {*cls.model_fields}
        return {key: value for key, value in body.items() if key not in read_only}


class NewSet(SetReplacement):
    name: Slug


class SetQuery(Input):
    name: str | None = Field(default=None, description="Part of the name.")
    agent: str | None = None
    user_email: str | None = Field(default=None, description="The creator's email.")


class Pull(Input):
    revision: RevisionNumber | None = None
    tag: str | None = None


class Export(Pull):
    format: Literal["jsonl", "csv"] = "jsonl"


class Revision(Creator):
    revision: int
    created_at: datetime
    summary: str
    case_count: int
    added: int
    removed: int
    changed: int


class Restore(Input):
    revision: RevisionNumber


class DiffQuery(Input):
    start: RevisionNumber | None = Field(
        default=None, alias="from", description="Default: the one before `to`."
    )
    end: RevisionNumber | None = Field(default=None, alias="to", description="Default: the newest.")


class FieldChange(Output):
    field: str
    before: Any
    after: Any


class ChangedCase(Output):
    id: str
    input: Any = optional("As it is afterwards, where the id is a generated one.")
    fields: list[FieldChange]


class Diff(Output):
    start: int = Field(alias="from")
    end: int = Field(alias="to")
    added: list[Case]
    removed: list[Case]
    changed: list[ChangedCase]
    set_fields: list[FieldChange]
    reordered: bool
