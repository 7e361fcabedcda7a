"""Several runs side by side."""

from typing import Any, Literal

from pydantic import Field

from evalshelf.contracts.base import Linked, Output, Page, Paging
from evalshelf.contracts.cases import Case
from evalshelf.contracts.choices import Open
from evalshelf.contracts.compare import (
    DEFAULT_MARGIN,
    CaseSide,
    EvaluatorComparison,
    Kind,
    Margin,
    Problem,
    Verdict,
)
from evalshelf.contracts.costs import Cost
from evalshelf.contracts.runs import CaseResult, Run, RunScope
from evalshelf.contracts.scores import Scaling, Unset

LEAST_RUNS, MOST_RUNS = 2, 8


class Lineup(Scaling, RunScope):
    runs: list[str] = Field(
        description=f"{LEAST_RUNS} to {MOST_RUNS} ids or aliases. The first is the baseline."
    )


class MatrixQuery(Paging, Lineup):
    show: Literal["differ", "all_fail"] | None = Field(
        default=None, description="Only the cases on which the runs differ, or that every run fails."
    )
    margin: Margin = DEFAULT_MARGIN


class CaseOfLineup(Lineup):
    case_id: str


class MatrixEvaluator(EvaluatorComparison):
    """Against the baseline. The baseline's own are against itself."""

    pass_rate: float | None
    mean: float | None
    quality_interval: tuple[float, float] | None = Field(
        description="95%, of the pass rate or, where there is none, of the mean."
    )

    @property
    def quality(self) -> float | None:
        return self.mean if self.pass_rate is None else self.pass_rate


class MatrixRun(Cost):
    """Its figures are over the cases that all runs have, and its p-values allow for the other candidates."""

    run_id: str
    run: Run
    verdict: Open[Verdict] | None = Field(description="Null for the baseline.")
    summary: str
    fails_gate: bool
    is_cleared: bool = Field(
        description="It is within the margin, with no problem, and no failure that the figures leave out."
    )
    problems: list[Problem]
    notes: list[str]
    evaluators: list[MatrixEvaluator]


class Cell(Output):
    run_id: str
    passed: bool | None
    kind: Open[Kind] | None = Field(description="Against the baseline.")
    result: CaseResult | None = Field(description="Null if the run lacks the case.")

    @property
    def reading(self) -> str:
        """In a word. Without a verdict, that is the value of its only evaluator."""
        if self.result is None:
            return "not run"
        if self.passed is not None:
            return (
                "pass"
                if self.passed
                else "crash"
                if 0 < self.result.agent_errors == self.result.trials
                else "fail"
            )
        values = [one.value for one in self.result.evaluators.values() if one.value is not None]
        return f"{values[0]:.3g}" if len(values) == 1 else "no verdict"


class MatrixCase(Output):
    case_id: str
    input: Any = None
    shared: bool = Field(description="Whether all runs have it, so that it is in their figures.")
    cells: list[Cell] = Field(description="In the order of the runs.")


class Matrix(Linked):
    summary: str
    margin: float
    shared: int = Field(description="The cases that all runs have, unedited.")
    differ: int
    all_fail: int
    notes: list[str]
    unset: list[Unset]
    runs: list[MatrixRun]
    cases: Page[MatrixCase]


class MatrixCaseDetail(Output):
    case: MatrixCase
    stored: Case | None
    sides: list[CaseSide] = Field(description="In the order of the runs.")
