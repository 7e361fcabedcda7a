"""`evalshelf traces`: finding traces, and reading one or a whole session."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.remote import RemoteGroup, json_option, limit_option
from evalshelf.cli.terminal import say, show_json, table, when
from evalshelf.rules.common.wording import as_text, brief, dollars, number, plural

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.costs import Priced
    from evalshelf.contracts.traces import Turn

traces = RemoteGroup("traces", help="Find and read traces. The key needs traces:read.")


@traces.command("list")
@click.option("--agent")
@click.option("--search", "q", help="A trace id, or text in the input or answer.")
@click.option("--from", "start", help="Such as now-24h, 2026-03-01 or 2026-03-01T09:00:00Z.")
@click.option("--to", "end")
@click.option("--session-id")
@click.option("--tool", help="Only traces whose agent called it.")
@click.option("--failed-tool", help="Only traces in which that call failed.")
@click.option("--model")
@click.option("--min-duration-ms", type=float)
@click.option("--failing-evaluator")
@click.option("--errors", is_flag=True, help="Only traces whose agent crashed.")
@click.option("--origin", type=click.Choice(["production", "replay"]), help="Default: both.")
@click.option("--sort", type=click.Choice(["time", "duration", "tokens"]), help="Default: time.")
@limit_option
@json_option
def list_traces(client: "Client", limit: int, as_json: bool, **wanted: Any) -> None:
    """List traces, the newest first."""
    found = list(islice(client.iter_traces(**wanted), limit))
    if as_json:
        return show_json({"results": found})
    table(
        ("TRACE", "AGENT", "SESSION", "INPUT", "TOKENS", "COST", "MS", "WHEN"),
        [
            (
                *(one.trace_id, one.agent or "-", one.session_id or "-", brief(one.input)),
                *(one.input_tokens + one.output_tokens or "-", dollars(one.cost_usd, one.cost_partial)),
                *(number(one.duration_ms), when(one.started_at)),
            )
            for one in found
        ],
    )


@traces.command()
@click.argument("trace_id")
@click.option("--span", "span_id", metavar="ID", help="Print only this span, as JSON.")
@json_option
def get(client: "Client", trace_id: str, span_id: str | None, as_json: bool) -> None:
    """Show what a trace's agent was asked, called and answered. With --json, its spans too."""
    if span_id:
        return show_json(client.get_span(trace_id, span_id))
    show_json(client.get_trace(trace_id)) if as_json else _show(client.get_trace_outline(trace_id))


@traces.command()
@click.argument("session_id")
@json_option
def session(client: "Client", session_id: str, as_json: bool) -> None:
    """Show a conversation, turn by turn."""
    found, whole = list(client.iter_session_turns(session_id)), client.list_session_turns(session_id, limit=1)
    if as_json:
        return show_json(whole.model_dump(exclude={"next", "previous", "results"}) | {"results": found})
    for turn in found:
        _show(turn)
        say()
    say(f"{plural(whole.count, 'turn')}, {_cost(whole)}. {whole.cost_note or ''}".rstrip())


def _cost(priced: "Priced") -> str:
    return f"cost {dollars(priced.cost_usd, priced.cost_partial)}"


def _show(turn: "Turn") -> None:
    say(f"{turn.trace_id}  {when(turn.started_at)}  {turn.model or ''}  {_cost(turn)}")
    lines = [("user", turn.input)]
    for call in turn.tool_calls:
        outcome = f"failed: {call.error}" if call.error else brief(call.result, 200)
        lines.append(("tool", f"{call.name}({as_text(call.arguments)}) -> {outcome}"))
    lines.append(("error", turn.agent_error) if turn.agent_error else ("agent", turn.answer))
    lines += [("score", f"{one.name}: {one.error or one.label or number(one.value)}") for one in turn.scores]
    for label, text in lines:
        for n, line in enumerate((text or "-").splitlines()):
            say(f"  {'' if n else label:6}{line}")
