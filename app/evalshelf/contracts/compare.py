"""The comparison of two runs."""

from typing import Annotated, Any, Literal

from pydantic import Field

from evalshelf.contracts.base import Linked, Output, Page, Paging, Slug
from evalshelf.contracts.cases import Case, CaseId
from evalshelf.contracts.causes import Explained
from evalshelf.contracts.choices import Open
from evalshelf.contracts.costs import Cost as Cost
from evalshelf.contracts.runs import Outcome, Run, RunScope, Trial
from evalshelf.contracts.scores import Scaling, Unset
from evalshelf.contracts.trajectories import ArgumentChange as ArgumentChange
from evalshelf.contracts.trajectories import ToolStep as ToolStep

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
Reason = Literal["direction_unknown", "missing_results"]
# For pages, reports and runs until clear.
DEFAULT_MARGIN = 0.1
LEAST_MARGIN = 0.001
Margin = Annotated[
    float,
    Field(ge=LEAST_MARGIN, le=1, description="The drop to rule out, as a share of each evaluator's scale."),
]
_A_CAUSE = "its `id` or `subject`, or `unexplained`."


class RunPair(Scaling, RunScope):
    baseline: str = Field(description="A run id, `latest:VERSION`, `previous` or `baseline`.")
    candidate: str


class CompareQuery(Paging, RunPair):
    kind: Kind | None = None
    evaluator: str | None = Field(default=None, description="Only cases that this evaluator moved on.")
    tag: str | None = None
    confirmed: bool = Field(default=False, description="Only cases whose move is confirmed.")
    margin: Margin | None = None
    causes: bool = Field(
        default=True, description="On page 1, say why cases regressed. It reads every output."
    )
    cause: str | None = Field(default=None, description=f"Only the cases of this cause: {_A_CAUSE}")
    examples: int = Field(
        default=0, ge=0, le=50, description="With causes: so many more regressions come with both outputs."
    )


class CaseOfPair(RunPair):
    case_id: str


class Problem(Output):
    kind: Open[ProblemKind]
    count: int
    message: str
    reason: Open[Literal["direction_unknown", "evaluator_changed"]] | None = None


class Unjudged(Output):
    """A run that lacks the version of a judge that the other has."""

    name: str
    run_id: str
    judge_version: int
    command: str


class Confirmed(Output):
    """Cases that have changed by more than chance, each on its own."""

    regression: int = 0
    improvement: int = 0


class MoreTrials(Output):
    """About how many would decide, if the change stays as it is."""

    each_case: int
    baseline_too: bool = Field(description="More in the candidate alone would hardly help.")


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
    reason: Open[Reason] | None = Field(default=None, description="Why it is unclear, if not for noise.")
    confirmed: Confirmed = Field(default_factory=Confirmed)
    within_margin: bool | None = Field(default=None, description="Null without a margin, as are the next.")
    worst_drop: float | None = Field(default=None, description="How much of its scale it could have lost.")
    scale_width: float | None = None
    more_trials: MoreTrials | None = None
    judge_version: int | None = None

    @property
    def gain(self) -> float:
        return (self.delta or 0) * (1 if self.higher_is_better else -1)

    @property
    def fails_gate(self) -> bool:
        return self.verdict == "worse" or (self.confirmed.regression > 0 and self.verdict != "better")


class CaseEvaluator(Output):
    name: str
    baseline: Outcome | None
    candidate: Outcome | None
    change: Open[Change] | None
    delta: float | None
    reruns: Outcome | None = Field(default=None, description="The candidate's.")
    confirmed: bool = False


class CaseComparison(Output):
    case_id: str
    kind: Open[Kind]
    confirmed: bool = Field(default=False, description="Its regression or improvement is more than chance.")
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


class Settling(Output):
    """How to go on from a comparison that leaves the margin open."""

    command: str
    endpoint: str | None = Field(description="That which made the candidate. The server can then settle it.")
    warning: str | None


class Comparison(Explained, Linked):
    baseline: str
    candidate: str
    baseline_run: Run
    candidate_run: Run
    verdict: Open[Verdict]
    summary: str
    details: list[str] = Field(default_factory=list, description="What to read beside the summary.")
    paired: int
    counts: Counts
    new_failures: int = Field(default=0, description="The regressions that only the candidate ran.")
    confirmed: Confirmed = Field(default_factory=Confirmed)
    margin: float | None = None
    within_margin: bool | None = Field(
        default=None, description="Every evaluator is, and there is no problem. Null without a margin."
    )
    settling: Settling | None = None
    unset: list[Unset] = Field(default_factory=list)
    unjudged: list[Unjudged] = Field(default_factory=list)
    problems: list[Problem]
    notes: list[str]
    evaluators: list[EvaluatorComparison]
    tags: list[TagChange]
    baseline_cost: Cost
    candidate_cost: Cost
    cannot_save: str | None = Field(description="Why the regressions cannot be saved as a set, if so.")
    cases: Page[CaseComparison]

    @property
    def fails_gate(self) -> bool:
        # A verdict of a later server, which this release does not know, lets nothing through.
        passes = self.verdict in ("better", "same", "unclear")
        return not passes or any(evaluator.fails_gate for evaluator in self.evaluators)

    @property
    def is_open(self) -> bool:
        """Whether something moved that could hide a drop beyond the margin."""
        unclear = [e for e in self.evaluators if "unclear" in (e.verdict, self.verdict)]
        return not self.evaluators or not all(evaluator.within_margin for evaluator in unclear)

    def standing(self, evaluator: EvaluatorComparison) -> str:
        """Its verdict, as tables show it."""
        is_within = evaluator.verdict == "unclear" and evaluator.within_margin and not self.problems
        return "within margin" if is_within else evaluator.verdict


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
    confirmed: bool = Field(default=False, description="Only the confirmed regressions.")
    cause: str | None = Field(default=None, description=f"Only those of this cause: {_A_CAUSE}")
