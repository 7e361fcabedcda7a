"""The gate options that `upload`, `run` and `compare` share, and the report that they end with."""

from dataclasses import dataclass, fields
from typing import IO, TYPE_CHECKING, Any, Self

import click

from evalshelf.cli.remote import json_option, several
from evalshelf.cli.terminal import say, show_json, table

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.compare import Comparison
    from evalshelf.contracts.runs import Run
    from evalshelf.rules.compare.gate import Condition


def _conditions(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list["Condition"]:
    from evalshelf.rules.compare.gate import Condition

    return [Condition.read(text) for text in texts]


# Opened at once, so that a wrong path is known before the run.
_REPORT_FILE = click.File("w", encoding="utf-8", lazy=False)
compare_to_option = click.option(
    "--compare-to",
    metavar="RUN",
    help="Fail on a worse verdict or any problem, against a run id, latest:VERSION, previous or baseline.",
)
gate_options = several(
    click.option(
        "--fail-if",
        "conditions",
        multiple=True,
        callback=_conditions,
        metavar="CONDITION",
        help="Such as 'Correctness.pass_rate < 0.9'. Repeatable.",
    ),
    click.option("--max-regressions", type=click.IntRange(0), help="Fail if more cases regressed."),
    click.option(
        "--allow-problems", is_flag=True, help="Do not fail on crashes, missing cases and the like."
    ),
    json_option,
    click.option("--markdown", type=_REPORT_FILE, help="Write the report for a pull request or job summary."),
    click.option("--junit", type=_REPORT_FILE, help="Write the report as JUnit XML."),
)


@dataclass
class Ending:
    conditions: list["Condition"]
    max_regressions: int | None
    allow_problems: bool
    as_json: bool
    markdown: IO[str] | None
    junit: IO[str] | None

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Removes its own from a command's options."""
        return cls(**{field.name: options.pop(field.name) for field in fields(cls)})

    @property
    def is_gate(self) -> bool:
        return bool(self.conditions) or self.max_regressions is not None

    def of_run(self, client: "Client", run: "Run", compare_to: str | None) -> None:
        from evalshelf.client import gating
        from evalshelf.contracts.errors import Forbidden, NotFound

        try:
            if compare_to is None:
                comparison = gating.with_usual_baseline(client, run)
            else:
                comparison = gating.compare(client, compare_to, run.run_id)
        except (Forbidden, NotFound) as error:
            if compare_to is not None or self.is_gate:
                hint = "To gate it on any other run: evalshelf evals compare BASELINE CANDIDATE --gate"
                raise type(error)(
                    f"Recorded the run {run.run_id}, but cannot gate it. {error} {hint}"
                ) from None
            # A key that may only write has done all that it was asked to.
            return (
                show_json({"run_id": run.run_id, "run": run})
                if self.as_json
                else say(f"Recorded {run.run_id}.")
            )
        self.report(client, run, comparison, compare_to is not None, compare_to is not None)

    def report(
        self, client: "Client", run: "Run", comparison: "Comparison | None", on_verdict: bool, named: bool
    ) -> None:
        from evalshelf.client import gating, reports
        from evalshelf.rules.compare.gate import Gate

        gate = Gate(on_verdict, self.conditions, self.max_regressions, self.allow_problems, named)
        report = gating.report(client, run, comparison, gate)
        files = [(self.markdown, reports.as_markdown), (self.junit, reports.as_junit)]
        for file, write in files:
            if file:
                click.echo(write(report), file, nl=False)
        if self.as_json:
            show_json(report)
        elif not any(file and file.name == "<stdout>" for file, _ in files):
            say(reports.headline(report))
            for block in [*reports.blocks(report), report.url]:
                say()
                say(block) if isinstance(block, str) else table(
                    [name.upper() for name in block[0]], block[1:]
                )
        if not report.passed:
            raise click.exceptions.Exit(1)
