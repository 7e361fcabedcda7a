"""Runs, their trials, and uploaded results."""

import secrets
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from evalshelf.contracts import limits
from evalshelf.contracts.base import (
    Creator,
    Input,
    Linked,
    Name,
    Output,
    Paging,
    RevisionNumber,
    SpanId,
    TraceId,
    optional,
)
from evalshelf.contracts.calls import ReportedCalls, ToolCall
from evalshelf.contracts.cases import CaseId
from evalshelf.contracts.choices import Open
from evalshelf.contracts.costs import USAGE_FIELDS, Dollars, Metered, Tokens
from evalshelf.contracts.scores import Coverage, Score, ScoreValue, Unset

RunStatus = Literal["pending", "in_progress", "completed", "failed"]
LATEST = "latest:"
# What a run is compared with when no baseline is named: the first of these that exists.
USUAL_BASELINES = ("baseline", "previous")


def new_run_id() -> str:
    return f"run-{secrets.token_hex(4)}"


def is_alias(reference: str) -> bool:
    return reference in USUAL_BASELINES or reference.startswith(LATEST)


def _usable_run_id(run_id: str) -> str:
    if not run_id.isprintable():
        raise ValueError("must be printable characters")
    if is_alias(run_id):
        raise ValueError("must not be an alias: 'previous', 'baseline' or 'latest:…'")
    if run_id in (".", ".."):
        raise ValueError("must not be '.' or '..', which no link can name")
    return run_id


RunId = Annotated[str, StringConstraints(min_length=1, max_length=255), AfterValidator(_usable_run_id)]
TrialNumber = Annotated[int, Field(ge=0, le=limits.MAX_INT)]
_OF_USAGE = frozenset([*USAGE_FIELDS, "usage"])


class ResultRow(Input):
    case_id: CaseId
    trial: TrialNumber = 0
    name: Name | None = None
    score: ScoreValue | None = None
    label: str | None = None
    error: str | None = None
    explanation: str | None = None
    evaluator: str | None = None
    trace_id: TraceId | None = None
    span_id: SpanId | None = None
    output: Any = None
    output_reasoning: str | None = Field(
        default=None, description="What the model thought before its output."
    )
    tools_called: ReportedCalls | None = Field(
        default=None, description="Each a name, or `{name, arguments, result?, error?}`."
    )
    chat: list[dict[str, Any]] | None = Field(
        default=None, description="Of a case with follow-ups: every `{role, content}`, the last reply too."
    )
    latency_ms: Annotated[float, Field(ge=0, le=1e15)] | None = None
    agent_error: str | None = None
    rerun: bool | None = Field(
        default=None,
        description="A further trial of a doubtful case. It can confirm that case, and is in no rate.",
    )
    model: Name | None = Field(default=None, description="The agent's. This and the next are of the trial.")
    input_tokens: Tokens | None = Field(default=None, description="Cached ones included.")
    output_tokens: Tokens | None = None
    cached_tokens: Tokens | None = None
    cache_write_tokens: Tokens | None = None
    cost_usd: Dollars | None = Field(default=None, description="Default: the price of the tokens.")
    usage: dict[str, Any] | list[dict[str, Any]] | None = Field(
        default=None, description="A provider's usage object, or a list with one for each model call."
    )

    @property
    def has_usage(self) -> bool:
        return not _OF_USAGE.isdisjoint(self.model_fields_set)

    @property
    def is_score(self) -> bool:
        return self.score is not None or self.label is not None or self.error is not None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.is_score:
            if self.name is None:
                raise ValueError("a score needs the evaluator's name in 'name'")
        elif self.agent_error is None and self.output is None and self.tools_called is None:
            is_usage = any(getattr(self, name) is not None for name in _OF_USAGE - {"model"})
            if self.name or not is_usage:
                raise ValueError("needs one of score, label, error, agent_error, output or tools_called")
        return self


class ResultsTarget(Input):
    agent: Name
    version: Name
    set: Name
    run_id: RunId | None = Field(default=None, description="Default: a new id.")
    set_revision: RevisionNumber | None = Field(default=None, description="Default: the set's newest.")
    partial: bool = Field(default=False, description="Leave the run open for more results.")


class EvaluatorSummary(Output):
    name: str
    results: int = Field(description="Scores, evaluator errors and crashed trials.")
    errors: int = Field(description="Evaluator errors, which are outside every rate.")
    passes: int
    failures: int
    cases: int
    mean: float | None
    pass_rate: float | None
    interval: tuple[float, float] | None = Field(description="95% interval of the pass rate.")
    flaky: int
    pass_hat_k: dict[str, float]
    pass_at_k: dict[str, float]
    judge_version: int | None = Field(
        default=None, description="That of these figures, if a judge gave them."
    )
    judge_versions: list[int] = Field(default_factory=list, description="Every one that has judged the run.")


class RunTotals(Coverage):
    cases: int = 0
    trials: int = 0
    reruns: int = Field(default=0, description="Trials marked `rerun`, which are in no other figure.")
    agent_errors: int = 0
    passes: int = 0
    failures: int = 0
    pass_rate: float | None = Field(default=None, description="Over the verdicts of all evaluators.")
    warnings: list[str] = Field(default_factory=list)
    evaluators: list[EvaluatorSummary] = Field(default_factory=list)
    unset: list[Unset] = Field(default_factory=list, description="Each is among the warnings too.")

    @property
    def unrated(self) -> set[str]:
        """The evaluators that give no verdicts until they have a threshold."""
        return {unset.name for unset in self.unset if unset.threshold}

    def doubts_direction(self, name: str | None) -> bool:
        """Whether the rate of this evaluator, or without one the run's, may be upside down."""
        return any(one.direction and not one.threshold and name in (None, one.name) for one in self.unset)


class Run(Metered, Linked, Creator, RunTotals):
    """Its tokens and cost are the agent's, with reruns and without judges."""

    run_id: str
    agent: str
    version: str
    set: str
    set_revision: int | None
    set_exists: bool
    status: Open[RunStatus]
    is_baseline: bool
    metadata: dict[str, Any] | None = optional()
    created_at: datetime


class RunQuery(Paging):
    agent: str | None = None
    set: str | None = None
    version: str | None = None
    name: str | None = Field(default=None, description="Part of the run id.")
    user_email: str | None = None


class RunScope(Input):
    """Says which runs an alias such as `latest:v2` chooses among, where nothing else does."""

    agent: str | None = None
    set: str | None = None


class TrialQuery(Paging, RunScope):
    case_id: str | None = None
    q: str | None = Field(default=None, description="Part of the case id, in any letter case.")
    show: Literal["failed", "agent_errors", "evaluator_errors"] | None = None


class Trial(Metered):
    case_id: str
    trial: int
    input: Any
    reference: Any
    output: Any
    tools_called: list[str] | None
    trace_id: str | None
    traced: bool = Field(default=False, description="Whether spans of its trace have arrived.")
    agent_error: str | None
    latency_ms: float | None
    scores: list[Score]
    rerun: bool = False
    reasoning: str | None = Field(default=None, description="What the model thought. It is never scored.")
    cut_off: bool = Field(default=False, description="The model was stopped before it had finished.")
    tool_calls: list[ToolCall] | None = Field(default=None, description="`tools_called`, in full.")
    chat: list[dict[str, Any]] | None = Field(
        default=None, description="Of a case with follow-ups: every `{role, content}`, the last reply too."
    )

    @property
    def asked(self) -> Any:
        """All that led up to the output."""
        if not self.chat:
            return self.input
        return self.chat[:-1] if self.chat[-1].get("role") == "assistant" else self.chat

    @property
    def failed(self) -> bool:
        return self.agent_error is not None or any(
            score.passed is False and not score.outranked for score in self.scores
        )


class Outcome(Output):
    """One evaluator on one case, over its trials."""

    passed: bool | None
    value: float | None
    passes: int
    failures: int
    errors: int


class CaseResult(Output):
    """One case in one run."""

    trials: int
    agent_errors: int
    passing: int
    failing: int
    flaky: bool
    evaluators: dict[str, Outcome]


class CaseInRun(Output):
    run: Run
    result: CaseResult
    edited_since: bool = Field(description="The run replayed an earlier version of the case.")
