"""Monitors, which score an agent's production traces."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, WrapValidator, model_validator

from evalshelf.contracts import limits
from evalshelf.contracts.base import Creator, Input, Linked, Name, Output, Paging
from evalshelf.contracts.case_checks import CaseCheck
from evalshelf.contracts.costs import Priced
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.jobs import CheckName
from evalshelf.contracts.validation import parse

DEFAULT_DAILY_LIMIT = 1_000
Skip = Literal["crashed", "no_answer", "unfinished", "over_limit"]
TaskState = Literal["waiting", Skip]
_SKIPS: dict[str, str] = {
    "crashed": "crashed",
    "no_answer": "without an answer's text",
    "unfinished": "unfinished so far",
    "over_limit": "over the daily limit",
}


def checks_in(check: Any) -> list[dict[str, Any]]:
    """Takes a monitor's `check` as JSON. There are none in `json`, or with a judge."""
    return check if isinstance(check, list) else [check] if isinstance(check, dict) else []


def _needs_no_reference(given: Any, _: Any) -> Any:
    """Says what is wrong in one message, where a union would give one for each of its members."""
    if given == "json":
        return given
    if isinstance(given, str) or not given:
        lacks = f"{given} needs a case to compare with, which a trace lacks. It " * (
            given in get_args(CheckName)
        )
        example = '{"type": "contains", "value": "sorry", "negate": true}'
        raise ValueError(f'{lacks}must be "json", a check such as {example}, or a list of those')
    if isinstance(given, list) and len(given) > limits.CASE_CHECKS:
        raise ValueError(f"has more than the limit of {limits.CASE_CHECKS} checks")
    try:
        return (
            [parse(CaseCheck, one) for one in given] if isinstance(given, list) else parse(CaseCheck, given)
        )
    except Invalid as error:
        raise ValueError(error.message) from None


Check = Annotated[Literal["json"] | CaseCheck | list[CaseCheck], WrapValidator(_needs_no_reference)]
Share = Annotated[float, Field(ge=0, le=1, description="The share of traces, decided by the trace id.")]
DailyLimit = Annotated[int, Field(ge=0, le=limits.MAX_INT, description="Judge calls in a day of UTC.")]
_SINCE = "Also takes in the traces that began since then: RFC 3339, a date, or such as now-7d."


class NewMonitor(Input):
    name: Name = Field(description="Its scores have this name.")
    agent: Name
    judge: Name | None = Field(default=None, description="A saved judge. `NAME@2` stays at that version.")
    check: Check | None = Field(default=None, description="`json`, or checks as a case has them.")
    sample: Share
    filters: list[dict[str, Any]] = Field(default_factory=list, description="Predicates on the agent span.")
    daily_limit: DailyLimit = DEFAULT_DAILY_LIMIT
    since: str | None = Field(default=None, description=_SINCE)
    enabled: bool = True

    @model_validator(mode="after")
    def _has_one_scorer(self) -> Self:
        if (self.judge is None) == (self.check is None):
            raise ValueError("give either judge or check")
        return self


class MonitorPatch(Input):
    """What is left out stays. A judge takes the place of a check, and a check that of a judge."""

    null_clears = ("since",)

    name: Name | None = None
    agent: Name | None = None
    judge: Name | None = None
    check: Check | None = None
    sample: Share | None = None
    filters: list[dict[str, Any]] | None = None
    daily_limit: DailyLimit | None = None
    since: str | None = Field(default=None, description=f"{_SINCE} Null clears it.")
    enabled: bool | None = None


class MonitorQuery(Paging):
    agent: str | None = None


class Monitor(Priced, Linked, Creator):
    """Its cost is that of all its judge's calls."""

    id: int
    name: str
    agent: str
    judge: str | None
    check: Any
    sample: float
    filters: list[dict[str, Any]]
    daily_limit: int
    since: datetime | None
    enabled: bool
    created_at: datetime
    scored: int = Field(description="The traces that it has given a verdict.")
    waiting: int
    skipped: int
    skipped_because: dict[str, int] = Field(
        description="By `crashed`, `no_answer`, `unfinished` and `over_limit`."
    )
    errors: int = Field(description="The traces that got an evaluator error.")
    last_error: str | None
    trouble: str | None = Field(description="Why its judge cannot be called, while that lasts.")
    calls_today: int
    warnings: list[str] = Field(description="What in its set-up keeps it from scoring.")

    @property
    def state(self) -> str:
        if not self.enabled:
            return "paused"
        if self.trouble:
            return "held up"
        if self.judge and self.calls_today >= self.daily_limit:
            return "at its limit"
        return "idle" if self.warnings else "on"

    @property
    def hindrances(self) -> list[str]:
        """Why it is not scoring, though it is enabled."""
        said = {
            "held up": f"It is held up, and tries again by itself. No waiting trace is lost. {self.trouble}",
            "at its limit": f"It has made its {self.daily_limit:,} calls, and waits for midnight UTC.",
        }
        return [*filter(None, [said.get(self.state)]), *self.warnings] if self.enabled else []

    @property
    def checks(self) -> list[CaseCheck]:
        return [CaseCheck.model_construct(**one) for one in checks_in(self.check)]

    @property
    def skips(self) -> str:
        return ", ".join(f"{count:,} {_SKIPS.get(why, why)}" for why, count in self.skipped_because.items())


class PreviewedTrace(Output):
    trace_id: str
    input: str | None
    output: str | None
    score: float | None
    passed: bool | None
    reasoning: str | None
    error: str | None


class MonitorPreview(Output):
    results: list[PreviewedTrace] = Field(description="Up to five recent traces. Nothing is stored.")
    traces_per_day: float = Field(description="Those that it would take, by the last seven days.")
    calls_per_day: float = Field(description="Of a judge, within the daily limit.")
    cost_per_day: Priced
    earlier_traces: int = Field(description="About so many more are taken in by `since`.")
    summary: str
    warnings: list[str]
