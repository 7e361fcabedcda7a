"""The gate options that commands share, and the report that they end with."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import IO, TYPE_CHECKING, Any, Self

import click

from evalshelf.cli.remote import json_option, several
from evalshelf.cli.terminal import say, show_blocks, show_each, tell

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.gate import Report
    from evalshelf.contracts.runs import Run
    from evalshelf.contracts.until_clear import NextTrials, UntilClear
    from evalshelf.rules.compare.gate import Condition, Gate


def _conditions(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list["Condition"]:
    from evalshelf.rules.compare.gate import Condition

    return [Condition.read(text) for text in texts]


def _margin(_: click.Context, __: click.Parameter, margin: float | None) -> float | None:
    from evalshelf.contracts.compare import LEAST_MARGIN

    if margin is not None and not LEAST_MARGIN <= margin <= 1:
        raise click.BadParameter(
            f"it is a share of the scale, from {LEAST_MARGIN} to 1. For 10 points, write 0.1."
        )
    return margin


class _ReportFile(click.File):
    """Opened at once, so that a wrong path is known before the run."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> IO[Any]:
        from evalshelf.client.reports import files

        if ctx and files.is_job_summary(value):
            return ctx.with_resource(files.opened(value))
        return super().convert(value, param, ctx)


_REPORT_FILE = _ReportFile("w", encoding="utf-8", lazy=False)
scaling_options = several(
    click.option(
        "--threshold",
        multiple=True,
        metavar="NAME=N",
        help="Where an evaluator passes, for this command only.",
    ),
    click.option("--lower-is-better", multiple=True, metavar="NAME", help="For this command only."),
    click.option("--higher-is-better", multiple=True, metavar="NAME", help="For this command only."),
)
margin_option = partial(click.option, "--margin", type=float, callback=_margin)
max_rounds_option = click.option(
    "--max-rounds", type=click.IntRange(1, 100), help="For a run until clear. [default: 8]"
)
until_clear_options = several(
    click.option(
        "--until-clear",
        is_flag=True,
        help="Go on until the gate fails or the run is within the margin (0.1 by default) of --compare-to.",
    ),
    max_rounds_option,
)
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
        help="Such as 'Correctness.pass_rate < 0.9' or 'mean_cost_usd > 0.02'. Repeatable.",
    ),
    margin_option(help="Pass only if a larger drop is ruled out. 0.1 is 10 points."),
    click.option(
        "--must-pass",
        multiple=True,
        metavar="TAG[=SHARE]",
        help="Each case with this tag must pass every trial, or that share of them. Repeatable.",
    ),
    scaling_options,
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
    margin: float | None
    must_pass: list[str]
    scaling: dict[str, Any]
    as_json: bool
    markdown: IO[str] | None
    junit: IO[str] | None

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Removes its own from a command's options, and checks them before anything is run."""
        from evalshelf.contracts.gate import RunCheckQuery
        from evalshelf.contracts.validation import parse

        names = "must_pass", "threshold", "lower_is_better", "higher_is_better"
        asked = parse(RunCheckQuery, {name: list(options.pop(name)) for name in names})
        options |= {"must_pass": asked.must_pass, "scaling": asked.scaling()}
        return cls(**{field.name: options.pop(field.name) for field in fields(cls)})

    @property
    def is_gate(self) -> bool:
        return self.gate(on_verdict=False, named=False).is_set

    def gate(self, on_verdict: bool, named: bool) -> "Gate":
        from evalshelf.rules.compare.gate import Gate

        return Gate(
            on_verdict=on_verdict,
            conditions=self.conditions,
            max_regressions=self.max_regressions,
            allow_problems=self.allow_problems,
            names_baseline=named,
            margin=self.margin,
            must_pass=self.must_pass,
            scaling=self.scaling,
        )

    def until_clear(self, options: dict[str, Any], compare_to: str | None) -> "UntilClear | None":
        """Removes the options of a run until clear, which also gives the gate a margin."""
        from evalshelf.contracts.compare import DEFAULT_MARGIN
        from evalshelf.contracts.until_clear import DEFAULT_ROUNDS, UntilClear

        is_wanted, max_rounds = options.pop("until_clear", False), options.pop("max_rounds", None)
        if not is_wanted:
            if max_rounds:
                raise click.UsageError("--max-rounds goes with --until-clear.")
            return None
        if compare_to is None:
            raise click.UsageError("--until-clear needs a baseline. Name one with --compare-to.")
        self.margin = self.margin or DEFAULT_MARGIN
        return UntilClear(
            baseline=compare_to,
            margin=self.margin,
            max_rounds=max_rounds or DEFAULT_ROUNDS,
            allow_problems=self.allow_problems,
            **self.scaling,
        )

    def of_run(
        self, client: "Client", run: "Run", compare_to: str | None, ended: "NextTrials | None" = None
    ) -> None:
        self.of_runs(client, [run], compare_to, ended)

    def of_runs(
        self,
        client: "Client",
        runs: Sequence["Run"],
        compare_to: str | None,
        ended: "NextTrials | None" = None,
    ) -> None:
        from evalshelf.client import gating
        from evalshelf.contracts.errors import Forbidden, NotFound

        gate, ids = (
            self.gate(compare_to is not None, compare_to is not None),
            ", ".join(r.run_id for r in runs),
        )
        try:
            compared = [(run, gating.against(client, run, compare_to, gate)) for run in runs]
        except (Forbidden, NotFound) as error:
            if gate.is_set:
                hint = "To gate it on any other run: evalshelf evals compare BASELINE CANDIDATE --gate"
                raise type(error)(f"Recorded the run {ids}, but cannot gate it. {error} {hint}") from None
            # A key that may only write has done all that it was asked to.
            tell(*(warning for run in runs for warning in run.warnings))
            recorded = [{"run_id": run.run_id, "run": run} for run in runs]
            return show_each(recorded) if self.as_json else say(f"Recorded {ids}.")
        self.show(
            *(gating.report(client, *pair, gate, ended, with_cases=bool(self.junit)) for pair in compared)
        )

    def show(self, *made: "Report") -> None:
        from evalshelf.client import reports

        if self.markdown:
            click.echo("\n".join(map(reports.as_markdown, made)), self.markdown, nl=False)
        if self.junit:
            click.echo(reports.as_junit(*made), self.junit, nl=False)
        if self.as_json:
            show_each(made)
        elif not any(file and file.name == "<stdout>" for file in (self.markdown, self.junit)):
            for n, report in enumerate(made):
                click.echo("\n" * bool(n), nl=False)
                say(reports.headline(report))
                show_blocks(
                    [*reports.blocks(report), *reports.way_forward(report), *filter(None, [report.url])]
                )
        if not all(report.passed for report in made):
            raise click.exceptions.Exit(1)
