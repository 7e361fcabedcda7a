"""`evalshelf diff` and `evalshelf evals upload`: the commands that take files of results."""

import gc
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

import click

from evalshelf.cli.files import result_reading_options, take_reading
from evalshelf.cli.gate import Ending, compare_to_option, gate_options
from evalshelf.cli.remote import RemoteGroup, content_of, dry_run_option, version_option
from evalshelf.cli.terminal import say, show_blocks, show_each, tell
from evalshelf.rules.common.wording import number, plural

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.client.reports import Block
    from evalshelf.contracts.results import UploadedRun

uploading = RemoteGroup()


@click.command()
@click.argument("old", type=click.File("rb"))
@click.argument("new", type=click.File("rb"))
@click.option(
    "--variant",
    "variants",
    multiple=True,
    help="Of a file with several providers or prompts. Given twice: the old file's, then the new one's.",
)
@click.option("--gate", is_flag=True, hidden=True, expose_value=False)
@gate_options
@result_reading_options
def diff(old: IO[bytes], new: IO[bytes], variants: tuple[str, ...], **options: Any) -> None:
    """Say whether NEW's results are worse than OLD's, and why. It needs no server.

    Each is any table of results, or what promptfoo, Inspect, DeepEval, pydantic-evals, Ragas or
    lm-evaluation-harness wrote. The exit code is 1 on a worse verdict or any problem.
    """
    if len(variants) > 2:
        raise click.UsageError("Give --variant once for both files, or once for each.")
    # All that it makes stays until the end, so looking for garbage, even on the way out, is time lost.
    gc.disable()
    for ending_step in (gc.enable, gc.freeze):
        click.get_current_context().call_on_close(ending_step)
    from evalshelf.client.offline import diffing
    from evalshelf.contracts.results import ResultReading
    from evalshelf.contracts.validation import parse

    ending, reading = Ending.take(options), parse(ResultReading, take_reading(options))
    # By their paths, since two folders' files often have one name.
    before, after = (content_of(file, with_folder=True) for file in (old, new))
    report = diffing.report(before, after, ending.gate(on_verdict=True, named=True), reading, variants)
    report.cases = report.cases if ending.junit else None
    ending.show(report)


@uploading.command()
@click.argument("file", type=click.File("rb"))
@click.option("--agent", required=True)
@version_option
@click.option("--set", required=True)
@click.option("--run-id", help="Default: a new one. An existing run takes the results in.")
@click.option("--set-revision", type=int, help="The revision that was replayed. Default: the newest.")
@click.option("--partial", is_flag=True, help="Leave the run open for more files.")
@click.option("--create-set", is_flag=True, help="If the set is not stored, make it from the file's inputs.")
@click.option("--created-at", help="When an earlier run took place, such as 2026-03-01.")
@click.option("--variant", help="Only this provider or prompt. Default: a run for each.")
@dry_run_option
@result_reading_options
@compare_to_option
@gate_options
def upload(client: "Client", file: IO[bytes], compare_to: str | None, **options: Any) -> None:
    """Record a run from any table of results, or from another tool's file."""
    ending = Ending.take(options)
    runs = _send(client, content_of(file), options)
    if not options["dry_run"]:
        tell(*_reading(runs[0]))
        return ending.of_runs(client, runs, compare_to)
    if ending.as_json:
        return show_each(runs)
    say(f"Read as {'a table' if runs[0].format == 'table' else f'a file of {runs[0].format}'}.")
    show_blocks([*_columns(runs[0]), *(block for run in runs for block in _would_record(run))])


def _send(client: "Client", file: tuple[str, bytes], options: dict[str, Any]) -> list["UploadedRun"]:
    from evalshelf.contracts.errors import BadData
    from evalshelf.contracts.results import of_variant

    try:
        return [client.upload_eval_results(file, **options)]
    except BadData as error:
        variants = [
            detail.message for detail in error.details if detail.field == "variant" and not detail.line
        ]
        if options["variant"] is not None and variants:
            raise BadData(error.message) from None
        if not variants:
            raise
    named = (of_variant(options["version"], options["run_id"], variant) for variant in variants)
    return [client.upload_eval_results(file, **options | own) for own in named]


def _reading(run: "UploadedRun") -> Iterator[str]:
    from evalshelf.contracts.results import UNCHANGED

    if run.created_set:
        yield f"Created the set {run.set}."
    if run.left_out:
        yield "To read a column that was left out: --map FIELD=COLUMN, or --map score_NAME=COLUMN."
    if not run.changed:
        yield UNCHANGED


def _columns(run: "UploadedRun") -> Iterator["Block"]:
    if run.mapping:
        yield [("Field", "Column"), *run.mapping.items(), *(("(left out)", name) for name in run.left_out)]


def _would_record(run: "UploadedRun") -> Iterator["Block"]:
    from evalshelf.client.reports import rate
    from evalshelf.rules.runs.totals import extent

    made = f", and create the set {run.set}" if run.created_set else ""
    crashes = f", with {plural(run.agent_errors, 'agent error')}" if run.agent_errors else ""
    yield f"Would record {extent(run)}{crashes}, as {run.version}{made}."
    summaries = {evaluator.name: evaluator for evaluator in run.evaluators}
    rows = [
        (one.name, rate(summary, run, one.name), number(summary.mean), str(summary.errors), one.passes_when)
        for one in run.metrics
        if (summary := summaries.get(one.name))
    ]
    if rows:
        yield [("Evaluator", "Pass rate", "Mean", "Errors", "Passes"), *rows]
    yield from run.warnings
