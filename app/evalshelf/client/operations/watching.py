"""Monitors, alerts, and how agents are doing in production."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from types import NoneType
from typing import Any

from evalshelf.client.request import Request, given, path, timestamp
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.agents import AgentHealth, AgentSummary
from evalshelf.contracts.alerts import Alert, AlertDetail, AlertStatus
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.monitors import Monitor, MonitorPreview

Check = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def _fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: timestamp(value) if name == "since" else value for name, value in fields.items()}


class WatchingOperations:
    @operation
    def list_monitors(
        self, *, agent: str | None = None, page: int = 1, limit: int = 50
    ) -> Request[Page[Monitor]]:
        return Request("GET", "evals/monitors", Page[Monitor], given(agent=agent, page=page, limit=limit))

    iter_monitors = every_page(list_monitors)

    @operation
    def get_monitor(self, monitor_id: int) -> Request[Monitor]:
        return Request("GET", path("evals", "monitors", monitor_id), Monitor)

    @operation
    def create_monitor(
        self,
        name: str,
        *,
        agent: str,
        sample: float,
        judge: str | None = None,
        check: Check | None = None,
        filters: Sequence[Mapping[str, Any]] | None = None,
        daily_limit: int | None = None,
        since: str | datetime | None = None,
    ) -> Request[Monitor]:
        """With a saved judge, or a check: "json", or checks as a case has them."""
        body = given(name=name, agent=agent, sample=sample, judge=judge, check=check, filters=filters)
        body |= given(daily_limit=daily_limit, since=timestamp(since))
        return Request("POST", "evals/monitors", Monitor, body=body)

    @operation
    def preview_monitor(self, /, name: str, **fields: Any) -> Request[MonitorPreview]:
        """Takes what `create_monitor` does. It scores five recent traces, and stores nothing."""
        return Request(
            "POST", "evals/monitors/preview", MonitorPreview, body=given(name=name, **_fields(fields))
        )

    @operation
    def update_monitor(self, /, monitor_id: int, **changes: Any) -> Request[Monitor]:
        """Takes any field of `create_monitor`, and `enabled`."""
        where = path("evals", "monitors", monitor_id)
        return Request("PATCH", where, Monitor, body=_fields(changes), repeatable=True)

    @operation
    def delete_monitor(self, monitor_id: int) -> Request[None]:
        return Request("DELETE", path("evals", "monitors", monitor_id), NoneType)

    @operation
    def list_alerts(
        self,
        *,
        status: AlertStatus | None = None,
        agent: str | None = None,
        evaluator: str | None = None,
        page: int = 1,
        limit: int = 50,
    ) -> Request[Page[Alert]]:
        """The open ones first."""
        query = given(status=status, agent=agent, evaluator=evaluator, page=page, limit=limit)
        return Request("GET", "evals/alerts", Page[Alert], query)

    iter_alerts = every_page(list_alerts)

    @operation
    def get_alert(self, alert_id: int) -> Request[AlertDetail]:
        return Request("GET", path("evals", "alerts", alert_id), AlertDetail)

    @operation
    def close_alert(self, alert_id: int) -> Request[Alert]:
        return Request("POST", path("evals", "alerts", alert_id, "close"), Alert, repeatable=True)

    @operation
    def list_agents(self) -> Request[Items[AgentSummary]]:
        return Request("GET", "evals/agents", Items[AgentSummary])

    @operation
    def get_agent_health(
        self, agent: str, *, days: int | None = None, verdicts: bool = True
    ) -> Request[AgentHealth]:
        return Request(
            "GET", path("evals", "agents", agent), AgentHealth, given(days=days, verdicts=verdicts)
        )
