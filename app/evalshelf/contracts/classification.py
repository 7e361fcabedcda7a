"""Classification evals: a yes-or-no prediction in an agent's answer, against a tag of the case."""

from datetime import datetime
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from evalshelf.contracts.base import Creator, Id, Input, Linked, Name, Output, Paging
from evalshelf.contracts.choices import OpenInReply
from evalshelf.contracts.validation import parse

Metric = Literal["f1", "precision", "recall", "accuracy"]
Cell = Literal["tp", "fp", "tn", "fn", "error"]


class Prediction(Input):
    source: OpenInReply[Literal["timeline_last_agent_json"]] = "timeline_last_agent_json"
    field: Name


class GroundTruth(Input):
    source: OpenInReply[Literal["tags_contains"]] = "tags_contains"
    tag: Name


class Config(Input):
    type: OpenInReply[Literal["classification"]] = "classification"
    prediction: Prediction
    ground_truth: GroundTruth = Field(alias="groundTruth")
    metrics: list[OpenInReply[Metric]] = Field(default_factory=lambda: list(get_args(Metric)), min_length=1)
    primary_metric: OpenInReply[Metric] = Field(default="f1", alias="primaryMetric")

    @model_validator(mode="after")
    def _primary_is_listed(self) -> Self:
        if self.primary_metric not in self.metrics:
            raise ValueError("primaryMetric must be one of the metrics")
        return self

    def edited(self, field: str | None, tag: str | None, primary_metric: str | None) -> "Config":
        """What is not given stays."""
        primary = primary_metric or self.primary_metric
        changes = {
            "prediction": {"field": field or self.prediction.field},
            "groundTruth": {"tag": tag or self.ground_truth.tag},
            "metrics": list(dict.fromkeys([*self.metrics, primary])),
            "primaryMetric": primary,
        }
        return parse(Config, changes)


class NewDefinition(Input):
    agent: Name
    name: Name = Field(description="Also the name of the scores that it gives.")
    config: Config


class DefinitionPatch(Input):
    agent: Name | None = None
    name: Name | None = None
    config: Config | None = Field(default=None, description="In place of the whole config.")


class Definition(Creator):
    id: int
    agent: str
    name: str
    config: Config
    created_at: datetime


class DefinitionQuery(Paging):
    agent: str | None = None


class RunDefinition(Input):
    snapshot: Name = Field(description="A run id or alias.")


class Metrics(Output):
    f1: float
    precision: float
    recall: float
    accuracy: float


class ConfusionMatrix(Output):
    tp: int = 0
    fp: int = 0
    tn: int = 0
    fn: int = 0


class DefinitionRun(Linked, Creator):
    id: int
    eval_id: int
    definition: Definition = Field(description="With the config that it had then.")
    run_id: str = Field(description="The snapshot.")
    version: str
    metrics: Metrics
    confusion_matrix: ConfusionMatrix
    session_count: int
    error_count: int = Field(description="Trials without a readable prediction, outside the matrix.")
    warnings: list[str] = Field(default_factory=list)
    created_at: datetime


class DefinitionRunQuery(Paging):
    agent: str | None = None
    snapshot: str | None = None
    eval_id: Id | None = None


class CellQuery(Paging):
    cell: Cell
