"""Background work: an agent run or a judge pass."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from evalshelf.contracts.base import Creator, Input, Linked, Name, Output, Paging
from evalshelf.contracts.choices import Open
from evalshelf.contracts.runs import Run, RunId, RunStatus
from evalshelf.contracts.until_clear import UntilClear

JobKind = Literal["run", "judge"]
CheckName = Literal["exact", "contains", "json", "tools", "tools:in_order", "tools:exact", "tools:any_order"]
Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]


class Calling(Input):
    max_concurrency: int = Field(default=4, ge=1, le=20)
    timeout: float = Field(default=60, gt=0, le=600, description="Seconds for each call.")


class StartRun(Calling):
    endpoint: Name
    run_name: RunId | None = Field(default=None, description="The run id. Default: a new one.")
    version: Name | None = Field(default=None, description="Default: the model, or else the endpoint.")
    model: Name | None = Field(default=None, description="Required for an openai endpoint.")
    system_prompt: Prompt | None = None
    trials: int = Field(default=1, ge=1, le=100)
    checks: list[CheckName] = Field(default_factory=list)
    metadata: dict[str, Any] | None = None
    until_clear: UntilClear | None = Field(
        default=None, description="Goes on after `trials` rounds until the verdict is clear."
    )


class StartJudge(Calling):
    score_name: Name
    criteria: Prompt | None = Field(default=None, description="Default: the rubric saved under score_name.")
    llm_provider: Name = Field(default="openai", description="The name of an openai endpoint.")
    llm_name: Name = "gpt-4o-mini"


class Clearing(Output):
    """A job's way to a clear verdict."""

    baseline: str
    margin: float
    max_rounds: int
    warning: str | None = None


class Job(Linked, Creator):
    id: int
    kind: Open[JobKind]
    run_id: str
    set: str
    status: Open[RunStatus]
    cancelled: bool = Field(description="A cancelled job has the status failed.")
    done: int
    total: int
    error: str | None
    endpoint: str
    model: str | None
    score_name: str | None
    criteria: str | None
    input_tokens: int
    output_tokens: int
    created_at: datetime
    until_clear: Clearing | None = Field(default=None, description="If so, `total` grows with each round.")

    @property
    def active(self) -> bool:
        return self.status in ("pending", "in_progress")


class JobQuery(Paging):
    kind: JobKind | None = None
    status: RunStatus | None = None
    set: str | None = None
    run_id: str | None = None
    user_email: str | None = None


class RunDetail(Run):
    pending_judges: list[Job] = Field(default_factory=list)


class TriedTrial(Output):
    case_id: str
    trial: int
    input: Any
    output: Any
    score: float | None
    passed: bool | None
    reasoning: str | None
    error: str | None


class Tried(Output):
    results: list[TriedTrial]
    input_tokens: int
    output_tokens: int


class NewRubric(Input):
    name: Name = Field(description="The evaluator's name, which its scores get.")
    criteria: Prompt


class Rubric(Output):
    id: int
    name: str
    criteria: str
