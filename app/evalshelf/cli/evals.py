"""`evalshelf evals`: recording, comparing and gating runs."""

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.gate import Ending, gate_options, margin_option, scaling_options
from evalshelf.cli.remote import RemoteGroup, json_option, limit_option, several
from evalshelf.cli.terminal import say, show_blocks, show_file, show_json, table, tell, when
from evalshelf.contracts.limits import MAX_PAGE_SIZE
from evalshelf.rules.common.wording import dollars, plural

if TYPE_CHECKING:
    from evalshelf import Client

evals = RemoteGroup("evals", help="Record, compare and gate runs, and watch production.")
alias_scope = several(
    click.option("--agent", help="Says which agent's run an alias means."),
    click.option("--set", help="Says which set's run an alias means."),
)


@evals.command()
@click.option("--agent")
@click.option("--set")
@click.option("--version")
@click.option("--name", help="Part of the run id.")
@limit_option
@json_option
def runs(client: "Client", limit: int, as_json: bool, **wanted: Any) -> None:
    """List runs, newest first."""
    from evalshelf.client.reports import rate

    found = list(islice(client.iter_eval_runs(**wanted), limit))
    if as_json:
        return show_json({"results": found})
    table(
        ("RUN", "AGENT", "VERSION", "SET", "STATUS", "CASES", "PASS RATE", "AGENT ERRORS", "COST", "WHEN"),
        [
            (
                *(run.run_id, run.agent, run.version, run.set, "baseline" if run.is_baseline else run.status),
                *(
                    run.cases,
                    rate(run),
                    run.agent_errors,
                    dollars(run.cost_usd, run.cost_partial),
                    when(run.created_at),
                ),
            )
            for run in found
        ],
    )


@evals.command()
@click.argument("baseline")
@click.argument("candidate")
@alias_scope
@click.option("--gate", is_flag=True, help="Fail on a worse verdict or any problem.")
@gate_options
def compare(client: "Client", baseline: str, candidate: str, gate: bool, **options: Any) -> None:
    """Compare two runs. Each is a run id, latest:VERSION, previous or baseline."""
    from evalshelf.client import gating

    ending = Ending.take(options)
    asked = ending.gate(on_verdict=gate, named=True)
    comparison = gating.compare(client, baseline, candidate, gate=asked, **options)
    ending.show(
        gating.report(client, comparison.candidate_run, comparison, asked, with_cases=bool(ending.junit))
    )


@evals.command()
@click.argument("runs", metavar="BASELINE CANDIDATE...", nargs=-1, required=True)
@alias_scope
@click.option(
    "--show",
    type=click.Choice(["differ", "all_fail", "all"]),
    help="The cases to list. Default: differ, or with --json all.",
)
@margin_option(help="The drop to rule out. [default: 0.1]")
@scaling_options
@limit_option
@json_option
def matrix(
    client: "Client", runs: tuple[str, ...], show: Any, limit: int, as_json: bool, **options: Any
) -> None:
    """Compare 2 to 8 runs with the first: quality, cost, and the cases on which they differ."""
    from evalshelf.client.reports.matrix import blocks

    show = show or ("all" if as_json else "differ")
    wanted = partial(
        client.get_eval_matrix,
        runs,
        show=None if show == "all" else show,
        limit=min(limit, MAX_PAGE_SIZE),
        **options,
    )
    found = wanted()
    for page in range(2, (min(limit, found.cases.count) - 1) // MAX_PAGE_SIZE + 2):
        found.cases.results += wanted(page=page).cases.results
    del found.cases.results[limit:]
    if as_json:
        return show_json(found)
    say(found.summary)
    show_blocks([*blocks(found), client.url + found.links["page"].href])


@evals.command()
@click.argument("run_id", metavar="RUN")
@alias_scope
def export(client: "Client", run_id: str, **scope: str | None) -> None:
    """Write a run to stdout as CSV, with a row for each trial."""
    show_file(client.export_eval_run(run_id, **scope))


@evals.command()
@click.argument("run_id", metavar="RUN")
@alias_scope
def approve(client: "Client", run_id: str, **scope: str | None) -> None:
    """Make a run its set's baseline."""
    approved = client.approve_baseline(run_id, **scope)
    say(f"{approved.run_id} is now the baseline of {approved.set}.")


@evals.command()
@click.argument("run_id", metavar="RUN")
def delete(client: "Client", run_id: str) -> None:
    """Delete a run, with its trials and scores."""
    client.delete_eval_run(run_id)
    say(f"Deleted {run_id}.")


@evals.command("save-regressions")
@click.argument("baseline")
@click.argument("candidate")
@click.option("--name", help="Default: regressions-MMDD.")
@click.option("--confirmed", is_flag=True, default=None, help="Only those that are more than chance.")
@click.option("--cause", help="Only those of one cause, by its subject, such as a tool's name, or its id.")
@scaling_options
@json_option
def save_regressions(client: "Client", baseline: str, candidate: str, as_json: bool, **options: Any) -> None:
    """Save the cases that regressed as a new set."""
    from evalshelf.contracts.runs import is_alias

    saved = client.save_regressed_cases(
        baseline, candidate, **{key: given for key, given in options.items() if given}
    )
    show_json(saved) if as_json else say(f"Saved {plural(saved.case_count, 'case')} as {saved.name}.")
    # An alias would look among the new set's runs, and it has none.
    against = "RUN_ID" if is_alias(baseline) else baseline
    tell(f"After a fix: evalshelf evals run {saved.name} --target … --version … --compare-to {against}")
