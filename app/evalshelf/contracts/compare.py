"""The comparison of two runs."""

from typing import Any, Literal

from pydantic import Field

from evalshelf.contracts.base import Linked, Output, Page, Paging, Slug
from evalshelf.contracts.cases import Case, CaseId
from evalshelf.contracts.choices import Open
from evalshelf.contracts.runs import Outcome, Run, RunScope, Trial

Kind = Literal["regression", "missing", "edited", "improvement", "unchanged"]
Verdict = Literal["worse", "better", "unclear", "same"]
Change = Literal["worse", "better", "same"]
ProblemKind = Literal[
    "unfinished",
    "agent_errors",
    "evaluator_errors",
    "missing_cases",
    "edited_failures",
    "too_few_cases",
    "nothing_paired",
]


class RunPair(RunScope):
    baseline: str = Field(description="A run id, `latest:VERSION`, `previous` or `baseline`.")
    candidate: str


class CompareQuery(Paging, RunPair):
    kind: Kind | None = None
    evaluator: str | None = Field(default=None, description="Only cases that this evaluator moved on.")
    tag: str | None = None


class CaseOfPair(RunPair):
    case_id: str


class Problem(Output):
    kind: Open[ProblemKind]
    count: int
    message: str


class Figures(Output):
    mean: float | None
    pass_rate: float | None
    passes: int
    failures: int


class EvaluatorComparison(Output):
    name: str
    paired: int
    higher_is_better: bool
    baseline: Figures
    candidate: Figures
    worse: int
    better: int
    delta: float | None
    interval: tuple[float, float] | None
    detectable: float | None = Field(description="The size of change that these cases could have shown.")
    p_value: float
    adjusted_p_value: float = Field(description="After Holm's correction across evaluators.")
    verdict: Open[Verdict]


class CaseEvaluator(Output):
    name: str
    baseline: Outcome | None
    candidate: Outcome | None
    change: Open[Change] | None
    delta: float | None


class ToolStep(Output):
    name: str
    mark: Open[Literal["same", "skipped", "reordered", "repeated", "new"]]


class CaseComparison(Output):
    case_id: str
    kind: Open[Kind]
    no_baseline: bool
    flaky: bool
    delta: float | None = Field(description="Of the evaluator that moved most. Negative is worse.")
    agent_errors: int
    input: Any = None
    tags: list[str] = Field(default_factory=list)
    tools: list[ToolStep] | None = Field(default=None, description="The candidate's, against the baseline's.")
    evaluators: list[CaseEvaluator]


class Counts(Output):
    regression: int = 0
    improvement: int = 0
    unchanged: int = 0
    edited: int = 0
    missing: int = 0


class TagChange(Output):
    tag: str
    cases: int
    regressions: int
    improvements: int
    baseline_passing: int
    candidate_passing: int


class Cost(Output):
    p95_latency_ms: float | None
    mean_tokens: float | None


class Comparison(Linked):
    baseline: str
    candidate: str
    baseline_run: Run
    candidate_run: Run
    verdict: Open[Verdict]
    summary: str
    paired: int
    counts: Counts
    problems: list[Problem]
    notes: list[str]
    evaluators: list[EvaluatorComparison]
    tags: list[TagChange]
    baseline_cost: Cost
    candidate_cost: Cost
    cannot_save: str | None = Field(description="Why the regressions cannot be saved as a set, if so.")
    cases: Page[CaseComparison]


class CaseSide(Output):
    run: Run
    case: Case | None
    trials: list[Trial]
    telling_trial: Trial | None = Field(description="The first trial that shows the case's result.")


class CaseDetail(Output):
    comparison: CaseComparison
    baseline: CaseSide
    candidate: CaseSide
    position: int | None = Field(description="Among the regressions, from 1.")
    regressions: int
    previous_regression: str | None
    next_regression: str | None


class SaveRegressions(RunPair):
    name: Slug | None = Field(default=None, description="Default: `regressions-MMDD`.")
    case_ids: list[CaseId] | None = Field(
        default=None, min_length=1, description="Default: all that regressed."
    )
