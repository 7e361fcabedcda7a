"""What a release gate reports."""

from pydantic import Field

from evalshelf.contracts.base import Output
from evalshelf.contracts.choices import Open
from evalshelf.contracts.compare import Comparison, Counts, Problem, Verdict
from evalshelf.contracts.runs import Run


class GateCheck(Output):
    name: str
    passed: bool
    message: str


class Report(Output):
    run_id: str
    passed: bool = Field(description="True when there is no gate.")
    checks: list[GateCheck]
    verdict: Open[Verdict] | None
    counts: Counts | None
    problems: list[Problem]
    errors: list[str] = Field(description="One example of each kind that the run has.")
    reasons: dict[str, str] = Field(description="Why the first regressed cases fail, by case id.")
    url: str = Field(description="Compare, or without a baseline the run's page.")
    run: Run
    comparison: Comparison | None = Field(description="It lists the first 200 regressions.")
