"""A test case, and the requests that add or change cases."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from evalshelf.contracts import limits
from evalshelf.contracts.base import Input, Output, Paging, Text, TraceId, left_out_when_empty, optional
from evalshelf.contracts.calls import ExpectedCall
from evalshelf.contracts.case_checks import CaseCheck
from evalshelf.contracts.choices import OpenInReply
from evalshelf.contracts.files import HowRead, Reading

CaseId = Annotated[str, StringConstraints(min_length=1, max_length=limits.CASE_ID)]
CaseStatus = Literal["ACTIVE", "ARCHIVED"]
SourceKind = Literal["trace", "upload", "hand_written"]
FileSourceKind = Literal["upload", "hand_written"]
# Left out when empty, and kept by a replacement that does not send them.
RareField = Literal["follow_ups", "expected_calls", "checks"]
CaseField = Literal[
    "id", "input", "reference", "expected_tools", "tags", "metadata", "source", "status", RareField
]
RARE_FIELDS: tuple[RareField, ...] = get_args(RareField)
ColumnMapping = dict[CaseField, str | None]
OnConflict = Literal["skip", "replace", "add"]


def _not_null(value: Any) -> Any:
    if value is None:
        raise ValueError("must not be null")
    return value


class Source(Input):
    kind: OpenInReply[SourceKind]
    trace_id: TraceId | None = optional()

    @model_validator(mode="after")
    def _trace_id_goes_with_trace(self) -> Self:
        if (self.kind == "trace") != (self.trace_id is not None) and self.kind in get_args(SourceKind):
            raise ValueError("needs a trace_id when its kind is 'trace', and only then")
        return self


HAND_WRITTEN = Source(kind="hand_written")
UPLOAD = Source(kind="upload")


class Case(Input):
    null_clears = "reference", "metadata"

    id: CaseId
    input: Annotated[Any, AfterValidator(_not_null)] = Field(description="Text, or any JSON value.")
    expected_tools: list[str] = Field(default_factory=list, description="Tool names, in call order.")
    reference: Any = optional("A reference answer: text, or any JSON value.")
    tags: list[str] = Field(default_factory=list)
    source: Source = Field(default_factory=lambda: HAND_WRITTEN)
    metadata: dict[str, Any] | None = Field(default=None, exclude_if=lambda value: not value)
    status: OpenInReply[CaseStatus] = Field(default="ACTIVE", exclude_if=lambda value: value == "ACTIVE")
    follow_ups: list[Text] = left_out_when_empty(
        "Further user messages. The agent is then called once a turn, with the chat so far.",
        limits.FOLLOW_UPS,
    )
    expected_calls: list[ExpectedCall] = left_out_when_empty(
        "In call order. `expected_tools` is then their names.", limits.EXPECTED_CALLS
    )
    checks: list[CaseCheck] = left_out_when_empty(
        "The check named `case` passes if all of them hold.", limits.CASE_CHECKS
    )

    def model_post_init(self, _: Any) -> None:
        if self.expected_calls and "expected_tools" not in self.model_fields_set:
            self.expected_tools = [call.name for call in self.expected_calls]

    @property
    def calls_expected(self) -> list[ExpectedCall]:
        """Also where it has only their names."""
        return self.expected_calls or [
            ExpectedCall.model_construct(name=name) for name in self.expected_tools
        ]

    def as_sent(self) -> dict[str, Any]:
        """An empty list that a replacement would act on is sent only if it was given."""
        sent = self.model_dump(mode="json", exclude=set() if self.expected_tools else {"expected_tools"})
        return {name: [] for name in self.model_fields_set & {*RARE_FIELDS, "expected_tools"}} | sent


class TracedCase(Case):
    trace_input: str | None = optional("The input of the source trace.")
    trace_output: str | None = optional("The answer in the source trace.")


def _unique_ids(cases: list[Case]) -> list[Case]:
    seen: set[str] = set()
    for case in cases:
        if case.id in seen:
            raise ValueError(f"the id {case.id!r} is used twice")
        seen.add(case.id)
    return cases


Cases = Annotated[list[Case], Field(max_length=limits.CASES_PER_SET), AfterValidator(_unique_ids)]


class AppendCases(Input):
    cases: Cases


class Appended(Output):
    added: int
    already_present: int
    added_ids: list[str]
    already_present_ids: list[str]


class Uploaded(HowRead, Appended):
    mapping: dict[str, str]
    warnings: list[str]
    preview: list[Case]
    differing_ids: list[str] = Field(
        default_factory=list, description="The set holds other cases under these."
    )
    replaced: int = 0
    new_ids: dict[str, str] = Field(
        default_factory=dict, description="With on_conflict=add, by the file's id."
    )

    @property
    def unchanged(self) -> int:
        """The cases that the set holds just so."""
        return len(set(self.already_present_ids).difference(self.differing_ids))

    def summary(self, dry_run: bool = False) -> str:
        differ = self.already_present - self.unchanged
        said = f"{'Would add' if dry_run else 'Added'} {self.added:,} case{'s' * (self.added != 1)}"
        said += f" and {'replace' if dry_run else 'replaced'} {self.replaced:,}" if self.replaced else ""
        said += f"; {self.already_present:,} already present."
        said += f" The file has other content for {differ:,} of those." if differ else ""
        return said if self.added or self.replaced or dry_run else f"{said} Nothing changed."


class CasePatch(Input):
    """Only the fields that are sent change. Null clears `reference` and `metadata`, and `[]` a list."""

    null_clears = Case.null_clears

    input: Any = None
    expected_tools: list[str] | None = None
    reference: Any = None
    tags: list[str] | None = None
    source: Source | None = None
    metadata: dict[str, Any] | None = None
    status: CaseStatus | None = None
    follow_ups: list[Text] | None = None
    expected_calls: list[ExpectedCall] | None = None
    checks: list[CaseCheck] | None = None


class BulkChange(Input):
    ids: list[CaseId] = Field(min_length=1, max_length=limits.CASES_PER_SET)
    add_tags: list[str] = Field(default_factory=list)
    remove_tags: list[str] = Field(default_factory=list)
    status: CaseStatus | None = None


class BulkChanged(Output):
    changed: int


class OneCase(Input):
    id: CaseId


class CaseWanted(OneCase):
    include_trace: bool = False


class UploadOptions(Reading):
    mapping: ColumnMapping = Field(
        default_factory=dict,
        description="JSON: case field to a column or a dotted path. Null leaves a field unmapped.",
    )
    on_conflict: OnConflict = Field(
        default="skip", description="For a case whose id the set holds with other content."
    )
    dry_run: bool = False
    source: FileSourceKind = Field(default="upload", description="Of the cases that name none.")


class CaseQuery(Paging):
    q: str | None = Field(default=None, description="Text anywhere in the case, in any letter case.")
    tag: str | None = None
    status: CaseStatus = "ACTIVE"
    source: SourceKind | None = None
    result: Literal["pass", "fail", "flaky", "unscored"] | None = Field(
        default=None, description="The case's result in the set's newest run."
    )
    include_trace: bool = False
