"""Scores, and the evaluators that give them."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evalshelf.contracts.base import Creator, Input, Name, Output
from evalshelf.contracts.choices import Open

ScoreSource = Literal["harness", "judge", "human"]
DataType = Literal["NUMERIC", "BOOLEAN", "CATEGORICAL"]
# Sums of squares of anything larger would overflow.
MAX_SCORE = 1e100
ScoreValue = Annotated[float, Field(ge=-MAX_SCORE, le=MAX_SCORE)]


class Score(Creator):
    id: int
    name: str
    value: float | None
    label: str | None
    error: str | None
    explanation: str | None
    passed: bool | None
    source: Open[ScoreSource]
    evaluator: str | None
    agent: str | None
    version: str | None
    trace_id: str | None
    span_id: str | None
    case_id: str | None
    trial: int | None
    created_at: datetime
    run_id: str | None = None
    data_type: Open[DataType] | None = None
    config_id: int | None = None
    outranked: bool = Field(
        default=False, description="Among a trial's or a trace's: another source's counts instead."
    )
    judge_version: int | None = Field(default=None, description="Of an LLM judge's score.")
    superseded: bool = Field(default=False, description="Another version of its judge counts in the run.")
    comment: str | None = Field(default=None, description="The same as explanation.")
    observation_id: str | None = Field(default=None, description="The same as span_id.")
    dataset_run_id: str | None = Field(default=None, description="The same as run_id.")


class Category(Input):
    value: ScoreValue
    label: Name


class ScoreConfigPatch(Input):
    null_clears = "description", "categories", "min_value", "max_value", "pass_threshold"

    description: str | None = None
    categories: list[Category] | None = None
    min_value: ScoreValue | None = None
    max_value: ScoreValue | None = None
    pass_threshold: ScoreValue | None = None
    higher_is_better: bool = True


class NewScoreConfig(ScoreConfigPatch):
    name: Name
    data_type: DataType = "NUMERIC"

    @model_validator(mode="after")
    def _scale_makes_sense(self) -> Self:
        given = [n for n in (self.min_value, self.pass_threshold, self.max_value) if n is not None]
        if given != sorted(given):
            raise ValueError("min_value, pass_threshold and max_value must be in that order")
        if (self.data_type == "CATEGORICAL") != bool(self.categories):
            raise ValueError("categories go with the data type CATEGORICAL, which needs them")
        if len({category.value for category in self.categories or []}) < len(self.categories or []):
            raise ValueError("two categories have the same value")
        return self


class ScoreConfig(Output):
    id: int
    name: str
    data_type: Open[DataType]
    description: str | None
    categories: list[Category] | None
    min_value: float | None
    max_value: float | None
    pass_threshold: float | None
    higher_is_better: bool


def _threshold(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    with suppress(ValueError):
        if name.strip() and abs(value := float(number)) <= MAX_SCORE:
            return name.strip(), value
    raise ValueError(f"{text[:80]!r} is not NAME=NUMBER, such as stars=4")


class Scaling(Input):
    """Thresholds and directions that hold for one request, and are not stored."""

    threshold: list[Annotated[str, AfterValidator(lambda text: _threshold(text) and text)]] = Field(
        default_factory=list, description="Each as `NAME=4`."
    )
    lower_is_better: list[str] = Field(default_factory=list, description="Names of evaluators.")
    higher_is_better: list[str] = Field(default_factory=list, description="Names of evaluators.")

    def thresholds(self) -> list[tuple[str, float]]:
        return list(map(_threshold, self.threshold))

    def scaling(self) -> dict[str, Any]:
        """Those of its own fields that are given, to pass on."""
        return {name: given for name in Scaling.model_fields if (given := getattr(self, name))}


class Unset(Output):
    """An evaluator whose threshold or direction must be set before its scores can be read."""

    name: str
    threshold: bool
    direction: bool
    suggested_threshold: float | None = Field(description="Its mean, cut to one digit.")
    message: str


class Coverage(Output):
    missing_cases: int = Field(
        default=0, description="The cases of its revision that the run lacks, or left unscored."
    )
    coverage: str | None = Field(
        default=None, description="If any: `31 of 40 cases`, to show beside each rate."
    )


class TrendPoint(Coverage):
    """An evaluator's results in one run, or in production on one day."""

    label: str
    run_id: str | None = None
    set: str | None = None
    results: int
    passes: int
    failures: int
    errors: int
    mean: float | None
    pass_rate: float | None
    interval: tuple[float, float] | None
    judge_version: int | None = None


class Evaluator(Output):
    id: int = Field(description="Also that of its score config and its rubric.")
    name: str
    config: ScoreConfig | None
    criteria: str | None = Field(default=None, description="Its saved rubric.")
    runs: list[TrendPoint]
    production: list[TrendPoint]
