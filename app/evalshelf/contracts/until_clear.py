"""Runs that go on until their verdict is clear."""

from typing import Literal

from pydantic import Field

from evalshelf.contracts.base import Output
from evalshelf.contracts.choices import Open
from evalshelf.contracts.compare import DEFAULT_MARGIN, Margin
from evalshelf.contracts.scores import Scaling

Outcome = Literal["worse", "within_margin", "problem", "undecided"]
DEFAULT_ROUNDS = 8


class UntilClear(Scaling):
    baseline: str = Field(description="A run id, `latest:VERSION`, `previous` or `baseline`.")
    margin: Margin = DEFAULT_MARGIN
    max_rounds: int = Field(default=DEFAULT_ROUNDS, ge=1, le=100, description="Each runs every case once.")
    allow_problems: bool = Field(default=False, description="No problem stops it.")


class Settle(UntilClear):
    candidate: str


class NextTrial(Output):
    case_id: str
    trial: int
    rerun: bool


class NextTrials(Output):
    message: str
    outcome: Open[Outcome] | None = Field(description="Null while there are trials to run.")
    trials: list[NextTrial]
