"""Uploading a file of results."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from evalshelf.contracts.base import EPOCH, Output, optional, unless
from evalshelf.contracts.calls import structured
from evalshelf.contracts.cases import Case
from evalshelf.contracts.choices import Open
from evalshelf.contracts.files import HowRead, Reading
from evalshelf.contracts.runs import ResultRow, ResultsTarget, Run

FIELDS = (
    *("case_id", "input", "reference", "output", "name", "score", "label", "error", "explanation", "trial"),
    *("agent_error", "latency_ms", "latency_s", "tools_called", "chat", "output_reasoning", "evaluator"),
    *("trace_id", "span_id", "rerun", "tags", "variant", "model", "input_tokens", "output_tokens"),
    *("cached_tokens", "cache_write_tokens", "cost_usd", "usage"),
)
# Before an evaluator's name, in a column's or in a mapping.
METRIC = "score_"
PairedBy = Literal["id", "input", "position"]
UNCHANGED = "Nothing changed: the run holds these results already."


def of_variant(version: str, run_id: str | None, variant: str) -> dict[str, Any]:
    """Names the run of one of a file's several providers or prompts."""
    printable = "".join(filter(str.isprintable, variant))
    return {
        "variant": variant,
        "version": f"{version[:80]}/{variant}",
        "run_id": run_id and f"{run_id[:80]}-{printable}",
    }


def _known_fields(mapping: dict[str, str | None]) -> dict[str, str | None]:
    for field in mapping:
        if field not in (*FIELDS, "id") and not (
            field.startswith(METRIC) and field.removeprefix(METRIC).strip()
        ):
            raise ValueError(f"{field[:60]!r} is no field. There are score_NAME, {', '.join(FIELDS)}")
    return {"case_id" if field == "id" else field: column for field, column in mapping.items()}


def _since_1970(moment: datetime) -> datetime:
    if (aware := moment if moment.tzinfo else moment.replace(tzinfo=UTC)) <= EPOCH.replace(year=1971):
        raise ValueError("must be a date or time after 1970, such as 2026-03-01")
    return aware


ResultMapping = Annotated[dict[str, str | None], BeforeValidator(structured), AfterValidator(_known_fields)]


class ResultReading(Reading):
    mapping: ResultMapping = Field(
        default_factory=dict,
        description="JSON: field to a column or a dotted path. score_NAME makes a column the metric NAME."
        " Null leaves a field or a metric out.",
    )
    variant: str | None = Field(default=None, description="Of a file with several providers or prompts.")


class ResultsUpload(ResultReading, ResultsTarget):
    create_set: bool = Field(default=False, description="If the set is not stored, make it from the inputs.")
    created_at: Annotated[datetime, AfterValidator(_since_1970)] | None = Field(
        default=None, description="When an earlier run took place. UTC, unless it has an offset."
    )
    dry_run: bool = Field(default=False, description="Store nothing, and answer 200 with what would be.")


class MetricRead(Output):
    """An evaluator of the file, and how its scores are read."""

    name: str
    decided_by: Open[Literal["threshold", "answer", "verdict"]] = Field(
        description="An answer is a yes or no, which the direction decides. A verdict is the file's own."
    )
    pass_threshold: float | None = Field(description="Null if it has none, or needs none.")
    higher_is_better: bool
    lowest: float | None
    highest: float | None

    @property
    def passes_when(self) -> str:
        if self.decided_by == "answer":
            return "on yes" if self.higher_is_better else "on no"
        if self.decided_by != "threshold":
            return "as the file says"
        if self.pass_threshold is None:
            return "no threshold"
        return f"at {self.pass_threshold:g} or {'more' if self.higher_is_better else 'less'}"


class FileRead(HowRead):
    format: str = unless("table", "Or the tool that wrote the file.")
    mapping: dict[str, str] = unless({})
    left_out: list[str] = unless([], "Columns that were not read.")
    variants: list[str] = unless([])

    @property
    def is_own_layout(self) -> bool:
        is_named = all(field == column for field, column in self.mapping.items())
        return self.format == "table" and is_named and not (self.left_out or self.sheet)


class UploadedRun(FileRead, Run):
    """The run. How its file was read is added for a dry run, and for a file in any other layout than ours."""

    variant: str | None = optional()
    changed: bool = unless(True, "False if the run held all of this already.")
    paired_by: Open[PairedBy] = unless("id")
    created_set: bool = unless(False)
    metrics: list[MetricRead] = unless([], "Of a dry run, as are the next.")
    preview: list[ResultRow] = unless([], "The first rows.")
    preview_cases: list[Case] = unless([], "Their cases, if the file has inputs.")
