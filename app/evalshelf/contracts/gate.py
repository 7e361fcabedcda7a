"""What a release gate reports."""

from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field

from evalshelf.contracts.base import Output
from evalshelf.contracts.choices import Open
from evalshelf.contracts.compare import Comparison, Counts, Problem, Verdict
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


class GateCheck(Output):
    name: str
    passed: bool
    message: str
    case_ids: list[str] = Field(default_factory=list, description="The cases that must pass, and did not.")


class RunCheck(Output):
    """What a gate needs of one run, with the request's thresholds and directions."""

    run: Run
    must_pass: list[GateCheck]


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
    until_clear: Open[Outcome] | None = Field(default=None, description="How a run until clear ended.")
