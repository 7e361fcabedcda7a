"""Watching production"""

from evalshelf.contracts.agents import AgentHealth, AgentQuery, AgentSummary
from evalshelf.contracts.alerts import Alert, AlertDetail, AlertQuery
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.monitors import Monitor, MonitorPatch, MonitorPreview, MonitorQuery, NewMonitor
from evalshelf.services.watching import agents, alerts, monitors, preview
from evalshelf.web.api.endpoint import endpoint
from evalshelf.web.call import Call


@endpoint("GET", "/evals/monitors", "evals:read")
async def list_monitors(call: Call, query: MonitorQuery) -> Page[Monitor]:
    """Oldest first, each with what is waiting, skipped and failing."""
    return await monitors.page(call.db, call.caller, query)


@endpoint("POST", "/evals/monitors", "evals:write", "traces:read", status=201)
async def create_monitor(call: Call, body: NewMonitor) -> Monitor:
    """Scores an agent's production traces in the background, with a saved judge or a check."""
    return await monitors.create(call.db, call.caller, body)


@endpoint("POST", "/evals/monitors/preview", "evals:write", "traces:read")
async def preview_monitor(call: Call, body: NewMonitor) -> MonitorPreview:
    """Scores five recent traces at once, estimates calls and cost a day, and stores nothing."""
    return await preview.preview(call.db, call.caller, body)


@endpoint("GET", "/evals/monitors/{monitor_id}", "evals:read")
async def get_monitor(call: Call, monitor_id: int) -> Monitor:
    """With what is waiting, skipped and failing."""
    return await monitors.get(call.db, call.caller, monitor_id)


@endpoint("PATCH", "/evals/monitors/{monitor_id}", "evals:write", "traces:read")
async def update_monitor(call: Call, monitor_id: int, body: MonitorPatch) -> Monitor:
    """With another name, agent, judge, check or filters, its alerts learn the usual rate anew."""
    return await monitors.change(call.db, call.caller, monitor_id, body)


@endpoint("DELETE", "/evals/monitors/{monitor_id}", "evals:write", status=204)
async def delete_monitor(call: Call, monitor_id: int) -> None:
    """Its scores stay, and its open alert is closed."""
    await monitors.delete(call.db, call.caller, monitor_id)


@endpoint("GET", "/evals/alerts", "evals:read")
async def list_alerts(call: Call, query: AlertQuery) -> Page[Alert]:
    """The open ones first, and the newest of each."""
    return await alerts.page(call.db, call.caller, query)


@endpoint("GET", "/evals/alerts/{alert_id}", "evals:read")
async def get_alert(call: Call, alert_id: int) -> AlertDetail:
    """With the rate over time, what changed about then, and what the failing traces share."""
    return await alerts.get(call.db, call.caller, alert_id)


@endpoint("POST", "/evals/alerts/{alert_id}/close", "evals:write")
async def close_alert(call: Call, alert_id: int) -> Alert:
    """The usual rate is then learnt anew. One that is closed already stays as it is."""
    return await alerts.close(call.db, call.caller, alert_id)


@endpoint("GET", "/evals/agents", "evals:read", "traces:read")
async def list_agents(call: Call) -> Items[AgentSummary]:
    """Those with traces or production scores: with open alerts first, and then the busiest."""
    return Items(items=await agents.listed(call.db, call.caller))


@endpoint("GET", "/evals/agents/{agent}", "evals:read", "traces:read")
async def get_agent_health(call: Call, agent: str, query: AgentQuery) -> AgentHealth:
    """Its production by day, its open alerts, and its sets' newest verdicts."""
    return await agents.get(call.db, call.caller, agent, query)
