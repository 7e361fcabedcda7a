"""`evalshelf evals alerts` and `evals agents`: what has got worse in production, and how each is doing."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.remote import RemoteGroup, json_option, limit_option
from evalshelf.cli.terminal import say, show_json, table, tell, when
from evalshelf.rules.common.wording import dollars, duration, percent, plural

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.agents import Figures

alerts = RemoteGroup("alerts", help="Rises in an agent's failures in production.")
agents = RemoteGroup("agents", help="How agents are doing in production. The key needs traces:read too.")
alert_id_argument = click.argument("alert_id", metavar="ID", type=int)


@alerts.command("list")
@click.option("--status", type=click.Choice(["open", "closed"]))
@click.option("--agent")
@click.option("--evaluator")
@limit_option
@json_option
def list_alerts(client: "Client", limit: int, as_json: bool, **wanted: Any) -> None:
    """List alerts, the open ones first."""
    found = list(islice(client.iter_alerts(**wanted), limit))
    if as_json:
        return show_json({"results": found})
    table(
        ("ID", "STATUS", "STARTED", "WHAT"),
        [(one.id, one.state, when(one.started_at), one.summary) for one in found],
    )


@alerts.command("get")
@alert_id_argument
@json_option
def get_alert(client: "Client", alert_id: int, as_json: bool) -> None:
    """Show what changed, and what the failing traces share. With --json, all their ids."""
    alert = client.get_alert(alert_id)
    if as_json:
        return show_json(alert)
    say(f"{alert.summary} ({alert.state}). {client.url}{alert.links['page'].href}")
    passed = f"{percent(alert.after)} of {plural(alert.after_count, 'trace')} passed"
    say(f"Since about {when(alert.started_at)}, {passed}.")
    for change in alert.changes:
        say(change.summary)
    for cause in alert.causes:
        say(f"{cause.summary}, such as {cause.trace_ids[0]}. {cause.remarks}")
    tell(*filter(None, [alert.note]))


@alerts.command()
@alert_id_argument
def close(client: "Client", alert_id: int) -> None:
    """Close an alert. The usual rate is then learnt anew."""
    say(f"The alert is {client.close_alert(alert_id).state}.")


@agents.command("list")
@json_option
def list_agents(client: "Client", as_json: bool) -> None:
    """List agents, with their last 30 days."""
    found = client.list_agents()
    if as_json:
        return show_json(found)
    table(
        ("AGENT", "TRACES", "CRASHES", "OPEN ALERTS", "LAST SEEN"),
        [(one.agent, one.traces, one.crashes, one.open_alerts, one.last_seen or "-") for one in found.items],
    )


@agents.command("get")
@click.argument("agent")
@click.option("--days", type=int, default=7, show_default=True)
@json_option
def get_agent(client: "Client", agent: str, days: int, as_json: bool) -> None:
    """Show an agent's open alerts, its production by day, and its sets' newest verdicts."""
    health = client.get_agent_health(agent, days=days)
    if as_json:
        return show_json(health)
    for alert in health.alerts:
        say(f"Alert {alert.id}: {alert.summary}.")
    for monitor in health.monitors:
        tell(*(f"The monitor {monitor.name}: {text}" for text in monitor.hindrances))
    rows = [
        (day.day, *_figures(day), ", ".join(day.new_versions + day.new_models))
        for day in health.days
        if day.traces
    ]
    table(
        ("DAY", "TRACES", "CRASHES", "P50", "P95", "COST", "NEW"),
        [*rows, ("all", *_figures(health.overall), "")],
    )
    for one in health.evaluators:
        rate, interval = one.overall.pass_rate, " to ".join(map(percent, one.overall.interval or ()))
        said = "no pass rate" if rate is None else f"{percent(rate)} ({interval})"
        say(f"{one.name}: {said} of {plural(one.overall.results, 'trace')}. {one.unwatched or ''}".rstrip())
    for run in health.sets:
        against = (
            f"against {run.baseline}. {run.summary}" if run.baseline else "has nothing to be compared with."
        )
        say(f"{run.set}: {run.run_id} {against}")


def _figures(one: "Figures") -> tuple[object, ...]:
    times = map(duration, (one.p50_latency_ms, one.p95_latency_ms))
    return one.traces, one.crashes, *times, dollars(one.cost_usd, one.cost_partial)
