"""How an agent is doing in production. Replays are left out."""

from datetime import date, datetime

from pydantic import Field

from evalshelf.contracts.alerts import Alert
from evalshelf.contracts.base import Input, Linked, Output
from evalshelf.contracts.choices import Open
from evalshelf.contracts.compare import Verdict
from evalshelf.contracts.costs import Priced
from evalshelf.contracts.monitors import Monitor
from evalshelf.contracts.scores import TrendPoint

DEFAULT_DAYS = 30


class AgentQuery(Input):
    days: int = Field(default=DEFAULT_DAYS, ge=1, le=366, description="Days of UTC, with today.")
    verdicts: bool = Field(default=True, description="Compare each set's newest run, which takes longer.")


class AgentSummary(Linked):
    agent: str
    traces: int = Field(description=f"In the last {DEFAULT_DAYS} days.")
    crashes: int
    last_seen: date | None = Field(description="The day of its last trace.")
    open_alerts: int


class Figures(Priced):
    traces: int
    crashes: int
    crash_rate: float | None
    crash_interval: tuple[float, float] | None
    p50_latency_ms: float | None = Field(description="Rounded up, by at most 2%.")
    p95_latency_ms: float | None


class AgentDay(Figures):
    day: date
    new_versions: list[str] = Field(description="Those that its last day with traces did not have.")
    new_models: list[str]


class AgentEvaluator(Output):
    """One verdict for each trace. People's scores are left out, and a crashed trace has none."""

    name: str
    overall: TrendPoint = Field(description="Over the days, by its judge's last version alone.")
    days: list[TrendPoint]
    unwatched: str | None = Field(description="Why it cannot raise an alert yet.")


class SetVerdict(Output):
    """A set's newest completed run, against its approved baseline or else the run before."""

    set: str
    run_id: str
    version: str
    created_at: datetime
    is_baseline: bool
    baseline: str | None = None
    verdict: Open[Verdict] | None = None
    summary: str | None = None
    problems: int = 0


class AgentHealth(Linked):
    agent: str
    version: str | None = Field(description="That of its last trace.")
    model: str | None
    overall: Figures
    days: list[AgentDay] = Field(description="Oldest first, with the days that had no trace.")
    crashes_unwatched: str | None = Field(description="Why its crashes cannot raise an alert yet.")
    evaluators: list[AgentEvaluator]
    alerts: list[Alert] = Field(description="The open ones.")
    monitors: list[Monitor]
    sets: list[SetVerdict] = Field(description="The ten that were run last.")
    uncounted: int = Field(
        description="At least so many of the dataset's traces are not in these figures yet."
    )
