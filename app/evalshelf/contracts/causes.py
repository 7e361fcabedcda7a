"""Why cases regressed."""

from typing import Literal

from pydantic import Field

from evalshelf.contracts.base import Output
from evalshelf.contracts.choices import Open
from evalshelf.contracts.trajectories import ToolStep

CauseKind = Literal[
    "crash", "tool_skipped", "tool_added", "tool_failed", "argument", "format", "same_answer", "tag"
]
# In place of a cause's id: the regressions that are in none.
UNEXPLAINED = "unexplained"
# So many of the largest causes come with an example.
WITH_EXAMPLE = 10
EXAMPLE_CHARACTERS = 600


class Said(Output):
    """What one trial ended with. A long text is cut to where the two runs begin to differ."""

    output: str | None = None
    agent_error: str | None = None


class Example(Output):
    """One regressed case, in brief."""

    case_id: str
    input: str | None
    baseline: Said
    candidate: Said
    moved: str = Field(description="Its results in both runs, in words.")
    reason: str | None = Field(description="Why an evaluator failed the candidate.")
    tools: list[ToolStep] | None = Field(
        description="The candidate's against the baseline's, if they differ."
    )


class Cause(Output):
    """A change that regressed cases share, and other cases mostly do not."""

    id: str = Field(description="`KIND:SUBJECT`, to filter or save by.")
    kind: Open[CauseKind]
    subject: str
    summary: str
    case_ids: list[str]
    others: int = Field(description="The paired cases that have it too, and did not regress.")
    also: list[str] = Field(
        default_factory=list, description="Up to three more things that all its cases do."
    )
    example: Example | None = Field(default=None, description=f"Of the {WITH_EXAMPLE} largest causes.")

    @property
    def remarks(self) -> list[str]:
        """What to read beside the summary."""
        said = [f"They also {'; '.join(self.also)}."] * bool(self.also)
        if self.others:
            doubt = ", so it may be harmless" * (self.others > len(self.case_ids) and self.kind != "crash")
            said.append(
                f"{self.others:,} that did not regress {'has' if self.others == 1 else 'have'} it too{doubt}."
            )
        return said if self.kind != "tag" else said[: bool(self.also)]


class Explained(Output):
    """The fields are null where causes were not asked for."""

    causes: list[Cause] | None = Field(default=None, description="Largest first. A case is in one at most.")
    unexplained: int | None = Field(default=None, description="The regressions that are in no cause.")
    unexplained_ids: list[str] | None = None
    examples: list[Example] = Field(default_factory=list, description="Other than those of the causes.")

    def cases_of(self, cause: str) -> list[str] | None:
        """By its id or its subject. None if there is no such cause."""
        named = (one.case_ids for one in self.causes or () if cause in (one.id, one.subject))
        return self.unexplained_ids if cause == UNEXPLAINED else next(named, None)
