"""`evalshelf evals monitors`: the judges and checks that score production traces."""

import re
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.remote import RemoteGroup, json_option, json_values, several
from evalshelf.cli.terminal import say, show_json, table, tell
from evalshelf.rules.common.wording import brief, dollars, number, percent

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.monitors import MonitorPreview

monitors = RemoteGroup("monitors", help="Score an agent's production traces in the background.")


def _check(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    if len(texts) == 1 and texts[0][:1].isalpha():
        return texts[0]
    checks = json_values(ctx, option, texts)
    return checks[0] if len(checks) == 1 else checks


_monitor_options = several(
    click.option("--judge", metavar="NAME", help="A saved judge. NAME@2 stays at that version."),
    click.option(
        "--check",
        multiple=True,
        callback=_check,
        help='json, or such as \'{"type": "contains", "value": "sorry", "negate": true}\'. Repeatable.',
    ),
    click.option(
        "--filter",
        "filters",
        multiple=True,
        callback=json_values,
        help='On the agent span, such as \'{"field": "env", "op": "eq", "value": "prod"}\'.',
    ),
    click.option("--daily-limit", type=int, help="Judge calls a day. A new monitor has 1,000."),
    click.option("--since", help="Also takes in earlier traces: such as 7d, or a date."),
)
_SAMPLE = "The share of traces, from 0 to 1."


def _given(options: dict[str, Any]) -> dict[str, Any]:
    if re.fullmatch(r"\d+[smhdw]", options["since"] or ""):
        options["since"] = f"now-{options['since']}"
    return {name: value for name, value in options.items() if value not in (None, [])}


@monitors.command("list")
@click.option("--agent")
@json_option
def list_monitors(client: "Client", agent: str | None, as_json: bool) -> None:
    """List monitors, with what is waiting, skipped and failing."""
    found = list(client.iter_monitors(agent=agent))
    if as_json:
        return show_json({"results": found})
    header = "ID", "NAME", "AGENT", "BY", "SAMPLE", "STATE", "SCORED", "WAITING", "SKIPPED", "ERRORS"
    rows = [
        (
            *(one.id, one.name, one.agent, brief(one.judge or one.check), percent(one.sample), one.state),
            *(one.scored, one.waiting, one.skipped, one.errors),
            f"{one.calls_today:,} of {one.daily_limit:,}" if one.judge else "-",
            dollars(one.cost_usd, one.cost_partial) if one.cost_usd is not None or one.cost_note else "-",
        )
        for one in found
    ]
    table((*header, "CALLS TODAY", "COST"), rows)
    for one in found:
        said = [f"Skipped: {one.skips}."] * bool(one.skipped) + [f"Last error: {one.last_error}"] * bool(
            one.errors
        )
        tell(*(f"{one.id} {one.name}: {text}" for text in one.hindrances + said))


@monitors.command()
@click.argument("name")
@click.option("--agent", required=True)
@click.option("--sample", type=float, required=True, help=_SAMPLE)
@_monitor_options
@click.option(
    "--dry-run", is_flag=True, help="Score five recent traces, estimate the cost, and store nothing."
)
@json_option
def create(client: "Client", name: str, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Add a monitor. Its scores have its name."""
    if dry_run:
        tried = client.preview_monitor(name, **_given(options))
        return show_json(tried) if as_json else _show_preview(tried)
    made = client.create_monitor(name, **_given(options))
    show_json(made) if as_json else say(f"Added the monitor {made.name}, with the id {made.id}.")
    tell(*made.hindrances)


@monitors.command()
@click.argument("monitor_id", metavar="ID", type=int)
@click.option("--name")
@click.option("--agent")
@click.option("--sample", type=float, help=_SAMPLE)
@_monitor_options
@click.option("--no-filters", is_flag=True, help="Remove its filters.")
@click.option("--enable/--disable", "enabled", default=None)
@json_option
def change(client: "Client", monitor_id: int, no_filters: bool, as_json: bool, **options: Any) -> None:
    """Change, pause or resume a monitor. What is left out stays."""
    changed = client.update_monitor(monitor_id, **({"filters": []} if no_filters else {}) | _given(options))
    show_json(changed) if as_json else say(f"Changed the monitor {changed.name}, which is {changed.state}.")


@monitors.command()
@click.argument("monitor_id", metavar="ID", type=int)
def delete(client: "Client", monitor_id: int) -> None:
    """Delete a monitor. Its scores stay."""
    client.delete_monitor(monitor_id)
    say("Deleted the monitor.")


def _show_preview(tried: "MonitorPreview") -> None:
    rows = [
        (
            one.trace_id,
            brief(one.output),
            "error" if one.error else number(one.score),
            brief(one.error or one.reasoning, 80),
        )
        for one in tried.results
    ]
    if rows:
        table(("TRACE", "ANSWER", "SCORE", "WHY"), rows)
    say(tried.summary)
    tell(*tried.warnings)
