"""Alerts: an agent has begun to fail more often in production."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from evalshelf.contracts.base import Linked, Output, Paging
from evalshelf.contracts.choices import Open

AlertStatus = Literal["open", "closed"]
Ending = Literal["recovered", "by_hand", "evaluator_changed"]
TraitKind = Literal[
    "crash", "tool_failed", "tool_skipped", "tool_called", "format", "same_answer", "version", "model"
]
_ENDINGS = {
    "recovered": "recovered",
    "by_hand": "closed by hand",
    "evaluator_changed": "closed, since its evaluator changed",
}


class AlertQuery(Paging):
    status: AlertStatus | None = None
    agent: str | None = None
    evaluator: str | None = None


class Alert(Linked):
    id: int
    agent: str
    evaluator: str | None = Field(description="Null for crashes. A trace that did not crash then passes.")
    status: Open[AlertStatus]
    started_at: datetime = Field(description="When the rise seems to have begun.")
    before: float = Field(description="The usual pass rate.")
    after: float = Field(description="The pass rate since `started_at`, until it closed.")
    before_count: int
    after_count: int
    after_at_opening: float = Field(description="`after`, when it opened.")
    opened_at: datetime
    closed_at: datetime | None
    closed_because: Open[Ending] | None
    closed_by: str | None
    summary: str

    @property
    def state(self) -> str:
        return _ENDINGS.get(self.closed_because or "", self.status)


class Stretch(Output):
    """Consecutive traces."""

    began_at: datetime
    passes: int
    failures: int
    pass_rate: float
    interval: tuple[float, float]
    is_since: bool = Field(description="Whether it is from `started_at` on.")


class Change(Output):
    """A version or a model that came into use about when the rise began."""

    kind: Open[Literal["version", "model"]]
    before: str | None = Field(description="The usual one until then.")
    after: str
    first_seen_at: datetime
    summary: str


class Trait(Output):
    """What failing traces share, and passing ones mostly do not."""

    kind: Open[TraitKind]
    subject: str
    summary: str
    trace_ids: list[str] = Field(description="Newest first.")
    others: int = Field(description="The passing traces that have it too.")
    also: list[str] = Field(description="Up to three more things that all its traces do.")

    @property
    def remarks(self) -> str:
        """What to read beside the summary."""
        also = f"They also {'; '.join(self.also)}. " * bool(self.also)
        others = f"{self.others:,} that passed {'has' if self.others == 1 else 'have'} it too."
        return also + (others if self.others else "No passing trace has it.")


class AlertDetail(Alert):
    """What comes from traces is empty without `traces:read`."""

    trend: list[Stretch]
    changes: list[Change]
    causes: list[Trait] = Field(description="Largest first. A trace is in one at most.")
    trace_ids: list[str] = Field(description="The stored traces that failed since, newest first.")
    note: str | None = Field(description="What these leave out.")
