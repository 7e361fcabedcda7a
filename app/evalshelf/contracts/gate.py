"""What a release gate reports."""

from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field

from evalshelf.contracts.base import Output, optional
from evalshelf.contracts.choices import Open
from evalshelf.contracts.compare import Comparison, Counts, Problem, Verdict
from evalshelf.contracts.costs import Cost
from evalshelf.contracts.runs import Run, RunScope
from evalshelf.contracts.scores import Scaling
from evalshelf.contracts.until_clear import Outcome


class MustPass(NamedTuple):
    tag: str
    share: float

    @classmethod
    def read(cls, text: str) -> Self:
        """A tag may itself hold `=`, so only a number after the last one is a share."""
        tag, equals, rest = text.rpartition("=")
        try:
            share = float(rest.removesuffix("%")) / (100 if rest.endswith("%") else 1)
        except ValueError:
            return cls(text, 1.0)
        if equals and not 0 < share <= 1:
            raise ValueError(f"in {text[:80]!r}, the share must be above 0 and at most 1, such as 0.8")
        return cls(tag, share) if equals else cls(text, 1.0)


class RunCheckQuery(Scaling, RunScope):
    must_pass: list[Annotated[str, AfterValidator(lambda text: MustPass.read(text) and text)]] = Field(
        default_factory=list, description="Each as `TAG`, or as `TAG=0.8` for a share of each case's trials."
    )
    cases: bool = Field(default=False, description="List how each case went.")


class GateCheck(Output):
    name: str
    passed: bool
    message: str
    case_ids: list[str] = Field(default_factory=list, description="The cases that must pass, and did not.")


class CheckedCase(Output):
    """A case of the run, or of its revision of the set."""

    case_id: str
    trials: int
    passed: bool | None = Field(description="Null without a verdict.")
    failing: list[str] = Field(description="The evaluators that it fails.")
    agent_errors: int
    latency_ms: float | None = Field(description="The sum of its trials'.")


class RunCheck(Output):
    """What a gate needs of one run, with the request's thresholds and directions."""

    run: Run
    must_pass: list[GateCheck]
    cost: Cost | None = None
    cases: list[CheckedCase] | None = optional("If they were asked for.")


class Report(Output):
    run_id: str
    passed: bool = Field(description="True when there is no gate.")
    checks: list[GateCheck]
    verdict: Open[Verdict] | None
    counts: Counts | None
    problems: list[Problem]
    errors: list[str] = Field(description="One example of each kind that the run has.")
    reasons: dict[str, str] = Field(description="Why the first regressed cases fail, by case id.")
    url: str = Field(description="Compare, or without a baseline the run's page. Empty for two files.")
    run: Run
    comparison: Comparison | None = Field(description="It lists the first 200 regressions.")
    until_clear: Open[Outcome] | None = Field(default=None, description="How a run until clear ended.")
    cost: Cost | None = Field(default=None, description="Over all of the run's cases.")
    cases: list[CheckedCase] | None = optional("With a JUnit report.")
