"""Judges: their saved rubrics, their versions, and how far one agrees with people."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from evalshelf.contracts.base import Creator, Input, Name, Output

Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]
DEFAULT_PROVIDER, DEFAULT_MODEL = "openai", "gpt-4o-mini"


class NewRubric(Input):
    null_clears = "llm_provider", "llm_name"

    name: Name = Field(description="The evaluator's name, which its scores get.")
    criteria: Prompt
    llm_provider: Name | None = Field(default=None, description="Left out, the saved one stays. Null clears.")
    llm_name: Name | None = Field(default=None, description="The same.")


class Rubric(Output):
    id: int
    name: str
    criteria: str
    llm_provider: str | None = None
    llm_name: str | None = None
    version: int | None = Field(default=None, description="With the defaults for what it does not hold.")


class Dissent(Output):
    """A trial or a trace on which the judge and a person differ."""

    run_id: str | None
    case_id: str | None
    trial: int | None
    trace_id: str | None
    human_passed: bool
    username: str
    comment: str | None
    score: float
    reasoning: str | None


class Gain(Output):
    """Against the test of another version, on the examples that both gave a verdict on."""

    judge_version: int
    count: int
    fixed: int = Field(description="On which only this version agrees with people.")
    broken: int
    p_value: float
    summary: str


class RubricTest(Output):
    judge_version: int
    count: int = Field(description="The examples on which both a person and the judge gave a verdict.")
    agreement: float
    agreement_interval: tuple[float, float]
    kappa: float | None = Field(description="Cohen's. Null when both always gave the same one verdict.")
    kappa_interval: tuple[float, float] | None
    errors: int = Field(description="The examples on which the judge gave none. They are not in `count`.")
    skipped: int = Field(description="People's scores that were not sent: the warnings say why.")
    both_pass: int
    both_fail: int
    only_human_pass: int
    only_judge_pass: int
    warnings: list[str]
    against: Gain | None
    disagreements: list[Dissent]


class VersionQuery(Input):
    name: Name


class JudgeVersion(Creator):
    name: str
    version: int
    criteria: str
    llm_provider: str
    llm_name: str
    saved: bool = Field(description="Whether it is the saved judge.")
    diff: str | None = Field(description="From the version before, as a unified diff.")
    test: RubricTest | None = Field(description="Its newest, without the disagreements.")
    test_job_id: int | None
    created_at: datetime
