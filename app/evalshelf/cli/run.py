"""`evalshelf evals run`: calls a Python agent on every case of a set."""

import signal
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.following import WaitTeller, judges_option
from evalshelf.cli.gate import Ending, compare_to_option, gate_options, until_clear_options
from evalshelf.cli.remote import RemoteGroup, version_option
from evalshelf.cli.terminal import Interrupted, Refused, tell
from evalshelf.rules.common.wording import plural, printable

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.client.runner import Plan
    from evalshelf.client.until_clear import Rounds
    from evalshelf.contracts.until_clear import UntilClear

running = RemoteGroup()


@running.command()
@click.argument("name", metavar="SET")
@click.option(
    "--target", required=True, metavar="MODULE:FUNCTION", help="Takes a case's input. May be async."
)
@version_option
@click.option("--trials", type=click.IntRange(1, 100), default=1, show_default=True, help="For each case.")
@click.option("--concurrency", type=click.IntRange(1, 256), default=4, show_default=True)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=120,
    show_default=True,
    help="Seconds for each call of the target, and of a check.",
)
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="NAME|MODULE:FUNCTION",
    help="exact, contains, json, tools, tools:exact, tools:any_order, case, or your own. Repeatable.",
)
@judges_option
@click.option("--run-id", help="Default: a new one. An existing run is resumed.")
@compare_to_option
@until_clear_options
@gate_options
def run(client: "Client", name: str, version: str, compare_to: str | None, **options: Any) -> None:
    """Run a Python function on every case of a set, and print the verdict."""
    from evalshelf.client import marking, user_code
    from evalshelf.client.judging import JudgeFailed, Judges
    from evalshelf.client.runner import Plan, Runner
    from evalshelf.client.scoring import Check
    from evalshelf.contracts.gate import MustPass
    from evalshelf.contracts.runs import new_run_id

    ending = Ending.take(options)
    wanted = ending.until_clear(options, compare_to)
    # What the agent prints is not the report.
    with redirect_stdout(sys.stderr), marking.in_environment():
        function, checks = user_code.load(options["target"]), [Check(check) for check in options["checks"]]
        runner = Runner(function, checks, options["concurrency"], options["timeout"])
        plan = Plan.make(client, name, version, options["run_id"] or new_run_id(), options["trials"])
        judges = Judges(client, plan.run_id, options["judges"], WaitTeller())
        rounds = _rounds(client, wanted, plan) if wanted else None
        tags = {tag for case in plan.cases.values() for tag in case.tags}
        for tag in {MustPass.read(text).tag for text in ending.must_pass} - tags:
            tell(f"No case has the tag {tag!r}, so the gate will fail.")
        todo = plural(len(plan.todo), "trial")
        resumed = f", after the {plan.done:,} that are done" if plan.done else ""
        if plan.todo or not rounds:
            tell(f"Run {plan.run_id}: {todo} on revision {plan.target.set_revision}{resumed}.")
        if not (plan.todo or rounds):
            tell("The agent is not called: this run is complete, and the report is of its stored results.")
        elif not (checks or judges.versions):
            tell("With no --check or --judge, only outputs and crashes are recorded.")
        own = sum(bool(case.checks) for case in plan.cases.values())
        if own and plan.todo and "case" not in options["checks"]:
            tell(f"The own checks of {plural(own, 'case')} are not applied without --check case.")
        # CI cancels a job with SIGTERM, which then saves what is done, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with closing(_with_bars(rounds.plans(plan, tell) if rounds else [plan])) as plans:
                finished = runner.run_all(client, plan.run_id, plans, judges)
        except KeyboardInterrupt:
            raise Interrupted(f"Interrupted. To go on, repeat it with --run-id {plan.run_id!r}.") from None
        except JudgeFailed as error:
            way = f"The answers are stored. To go on, repeat it with --run-id {plan.run_id!r}."
            raise Refused(f"{printable(error.message)}\n{way}") from None
    if rounds is None:
        return ending.of_run(client, finished, compare_to)
    ended = rounds.ending(
        finished, "run", target=options["target"], check=options["checks"], judge=options["judges"]
    )
    ending.of_run(client, finished, rounds.wanted.baseline, ended)


def _rounds(client: "Client", wanted: "UntilClear", plan: "Plan") -> "Rounds":
    from evalshelf.client.until_clear import Rounds, find_baseline
    from evalshelf.rules.compare.until_clear import baseline_warning

    baseline = find_baseline(client, wanted.baseline, plan)
    tell(*filter(None, [baseline_warning(baseline)]))
    return Rounds(client, wanted.model_copy(update={"baseline": baseline.run_id}))


def _with_bars(plans: Iterable["Plan"]) -> Generator[tuple["Plan", Callable[[], None]], None, None]:
    for plan in plans:
        with click.progressbar(length=len(plan.todo), file=sys.stderr, show_pos=True) as bar:
            yield plan, partial(bar.update, 1)
