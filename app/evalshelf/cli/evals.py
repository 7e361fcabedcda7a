"""`evalshelf evals`: recording, comparing and gating runs."""

import signal
import sys
from contextlib import redirect_stdout
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

import click

from evalshelf.cli.gate import Ending, compare_to_option, gate_options
from evalshelf.cli.remote import RemoteGroup, content_of, json_option, limit_option, several
from evalshelf.cli.terminal import Interrupted, say, show_file, show_json, table, tell, when
from evalshelf.rules.common.wording import plural

if TYPE_CHECKING:
    from evalshelf import Client

evals = RemoteGroup("evals", help="Record, compare and gate runs.")
alias_scope = several(
    click.option("--agent", help="Says which agent's run an alias means."),
    click.option("--set", help="Says which set's run an alias means."),
)
_version = click.option("--version", required=True, help="The agent's version, such as a tag or a branch.")


@evals.command()
@click.argument("file", type=click.File("rb"))
@click.option("--agent", required=True)
@_version
@click.option("--set", required=True)
@click.option("--run-id", help="Default: a new one. An existing run takes the results in.")
@click.option("--set-revision", type=int, help="The revision that was replayed. Default: the newest.")
@click.option("--partial", is_flag=True, help="Leave the run open for more files.")
@compare_to_option
@gate_options
def upload(client: "Client", file: IO[bytes], compare_to: str | None, **options: Any) -> None:
    """Record a run from a file of results."""
    ending = Ending.take(options)
    ending.of_run(client, client.upload_eval_results(content_of(file), **options), compare_to)


@evals.command()
@click.argument("name", metavar="SET")
@click.option(
    "--target", required=True, metavar="MODULE:FUNCTION", help="Takes a case's input. May be async."
)
@_version
@click.option("--trials", type=click.IntRange(1, 100), default=1, show_default=True, help="For each case.")
@click.option("--concurrency", type=click.IntRange(1, 256), default=4, show_default=True)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=120,
    show_default=True,
    help="Seconds for each trial, and for each check.",
)
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="NAME|MODULE:FUNCTION",
    help="exact, contains, json, tools, tools:exact, tools:any_order, or your own. Repeatable.",
)
@click.option("--run-id", help="Default: a new one. An existing run is resumed.")
@compare_to_option
@gate_options
def run(client: "Client", name: str, version: str, compare_to: str | None, **options: Any) -> None:
    """Run a Python function on every case of a set, and print the verdict."""
    from evalshelf.client import user_code
    from evalshelf.client.runner import Plan, Runner
    from evalshelf.client.scoring import Check
    from evalshelf.contracts.runs import new_run_id

    ending = Ending.take(options)
    # What the agent prints is not the report.
    with redirect_stdout(sys.stderr):
        function, checks = user_code.load(options["target"]), [Check(check) for check in options["checks"]]
        runner = Runner(function, checks, options["concurrency"], options["timeout"])
        plan = Plan.make(client, name, version, options["run_id"] or new_run_id(), options["trials"])
        todo = plural(len(plan.todo), "trial")
        resumed = f", after the {plan.done:,} that are done" if plan.done else ""
        tell(f"Run {plan.run_id}: {todo} on revision {plan.target.set_revision}{resumed}.")
        if not plan.todo:
            tell("The agent is not called: this run is complete, and the report is of its stored results.")
        elif not checks:
            tell("With no --check, only outputs and crashes are recorded.")
        # CI cancels a job with SIGTERM, which then saves what is done, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with click.progressbar(length=len(plan.todo), file=sys.stderr, show_pos=True) as bar:
            try:
                finished = runner.run(client, plan, lambda: bar.update(1))
            except KeyboardInterrupt:
                raise Interrupted(
                    f"Interrupted. To go on, repeat it with --run-id {plan.run_id!r}."
                ) from None
    ending.of_run(client, finished, compare_to)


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
        ("RUN", "AGENT", "VERSION", "SET", "STATUS", "CASES", "PASS RATE", "AGENT ERRORS", "WHEN"),
        [
            (
                *(run.run_id, run.agent, run.version, run.set, "baseline" if run.is_baseline else run.status),
                *(run.cases, rate(run), run.agent_errors, when(run.created_at)),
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
    comparison = gating.compare(client, baseline, candidate, **options)
    ending.report(client, comparison.candidate_run, comparison, on_verdict=gate, named=True)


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
@json_option
def save_regressions(
    client: "Client", baseline: str, candidate: str, name: str | None, as_json: bool
) -> None:
    """Save the cases that regressed as a new set."""
    from evalshelf.contracts.runs import is_alias

    saved = client.save_regressed_cases(baseline, candidate, name=name)
    show_json(saved) if as_json else say(f"Saved {plural(saved.case_count, 'case')} as {saved.name}.")
    # An alias would look among the new set's runs, and it has none.
    against = "RUN_ID" if is_alias(baseline) else baseline
    tell(f"After a fix: evalshelf evals run {saved.name} --target … --version … --compare-to {against}")
