"""Background work: an agent run, a judge pass or the test of a rubric."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from evalshelf.contracts.base import Creator, Id, Input, Linked, Name, Output, Paging
from evalshelf.contracts.choices import Open
from evalshelf.contracts.costs import Priced
from evalshelf.contracts.judges import NewRubric as NewRubric
from evalshelf.contracts.judges import Prompt, RubricTest
from evalshelf.contracts.judges import Rubric as Rubric
from evalshelf.contracts.runs import Run, RunId, RunStatus
from evalshelf.contracts.until_clear import UntilClear

# The kinds that have a run, and that every client knows.
JobKind = Literal["run", "judge"]
AnyJobKind = Literal[JobKind, "rubric_test"]
CheckName = Literal[
    "exact", "contains", "json", "tools", "tools:in_order", "tools:exact", "tools:any_order", "case"
]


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
    judges: list[Name] = Field(
        default_factory=list,
        max_length=20,
        description="Saved judges, which score each trial as it finishes. `NAME@2` is that version.",
    )
    metadata: dict[str, Any] | None = None
    until_clear: UntilClear | None = Field(
        default=None, description="Goes on after `trials` rounds until the verdict is clear."
    )


class JudgeChoice(Calling):
    criteria: Prompt | None = Field(default=None, description="Default: the saved rubric.")
    llm_provider: Name | None = Field(
        default=None, description="The name of an openai endpoint. Default: the saved one, else `openai`."
    )
    llm_name: Name | None = Field(default=None, description="Default: the saved one, else `gpt-4o-mini`.")
    judge_version: Id | None = Field(default=None, description="Takes the place of the saved judge.")


class StartJudge(JudgeChoice):
    score_name: Name
    only_new: bool = Field(
        default=False,
        description="Only the trials that this version has not scored, also of a run that is still open."
        " Asked again, the same job goes on, or is returned as it is if no trial is left.",
    )


class StartRubricTest(JudgeChoice):
    name: Name = Field(description="That under which people have scored trials or traces.")


class Clearing(Output):
    """A job's way to a clear verdict."""

    baseline: str
    margin: float
    max_rounds: int
    warning: str | None = None
    allow_problems: bool = False
    threshold: list[str] = Field(default_factory=list)
    lower_is_better: list[str] = Field(default_factory=list)
    higher_is_better: list[str] = Field(default_factory=list)


class Job(Priced, Linked, Creator):
    """Its cost is that of its agent and its judges together."""

    id: int
    kind: JobKind | str = Field(description="Or `rubric_test`, which has no run and no set.")
    run_id: str | None
    set: str | None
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
    judge_version: int | None = None
    judges: list[str] = Field(default_factory=list, description="Those inside a run, each as `NAME@VERSION`.")
    waiting: str | None = Field(default=None, description="Why its calls are held up, while they are.")
    result: RubricTest | None = Field(default=None, description="Of a rubric test that has completed.")

    @property
    def active(self) -> bool:
        return self.status in ("pending", "in_progress")

    @property
    def state(self) -> str:
        """Its status, as people read it."""
        return "cancelled" if self.cancelled else self.status.replace("_", " ")


class JobQuery(Paging):
    kind: AnyJobKind | None = Field(default=None, description="Default: those that have a run.")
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


class Tried(Priced):
    results: list[TriedTrial]
    input_tokens: int
    output_tokens: int
