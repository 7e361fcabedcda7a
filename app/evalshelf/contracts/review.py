"""Scores that people give, and how far a judge agrees with them."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from evalshelf.contracts.base import Id, Input, Name, Output, Paging, SpanId, TraceId
from evalshelf.contracts.cases import CaseId
from evalshelf.contracts.runs import Run, Trial, TrialNumber
from evalshelf.contracts.scores import DataType, Score, ScoreSource, ScoreValue


class NewScore(Input):
    name: Name
    value: ScoreValue = Field(description="For BOOLEAN, 0 or 1; for CATEGORICAL, a category's value.")
    data_type: DataType | None = Field(default=None, description="Default: the config's, or else NUMERIC.")
    comment: Annotated[str, StringConstraints(max_length=50_000)] | None = None
    config_id: Id | None = Field(default=None, description="Default: the config of this name.")
    trace_id: TraceId | None = None
    observation_id: SpanId | None = Field(default=None, description="A span of the trace.")
    run_id: Name | None = None
    dataset_run_id: Name | None = Field(default=None, description="Another name for run_id.")
    case_id: CaseId | None = None
    trial: TrialNumber = 0

    @model_validator(mode="after")
    def _names_its_subject(self) -> Self:
        if self.run_id and self.dataset_run_id not in (None, self.run_id):
            raise ValueError("run_id and dataset_run_id name different runs")
        self.run_id = self.run_id or self.dataset_run_id
        if not (self.run_id if self.case_id else self.trace_id):
            raise ValueError("needs a trace_id, or a run_id and a case_id")
        return self


class ScoreQuery(Paging):
    run_id: str | None = None
    dataset_run_id: str | None = Field(default=None, description="Another name for run_id.")
    case_id: str | None = None
    trace_id: TraceId | None = None
    name: str | None = None
    source: ScoreSource | None = None
    user_email: str | None = None
    judge_version: Id | None = None


class Disagreement(Output):
    case_id: str
    trial: int
    human: Score
    judge: Score


class Agreement(Output):
    """Over the trials on which a person and a judge, or the harness, gave a verdict under one name."""

    name: str
    trials: int
    kappa: float | None = Field(description="Cohen's. Null when both always gave the same one verdict.")
    both_pass: int
    both_fail: int
    only_human_pass: int
    only_judge_pass: int
    disagreements: list[Disagreement] = Field(description="The first 200.")


class ReviewQuery(Input):
    name: Name | None = None
    baseline: str | None = None
    case_id: str | None = None
    trial: TrialNumber = 0


class Review(Output):
    """One stop on a walk through a run's trials, or through those of its regressions."""

    run: Run
    name: str
    criteria: str | None = None
    trial: Trial | None
    position: int
    total: int
    reviewed: int
    previous: tuple[str, int] | None
    next: tuple[str, int] | None
