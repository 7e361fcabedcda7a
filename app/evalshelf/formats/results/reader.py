"""Reads a file of results: another tool's, or any table."""

import re
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, Detail, Invalid
from evalshelf.contracts.results import METRIC, FileRead, ResultReading
from evalshelf.contracts.validation import any_json, clean
from evalshelf.formats.files import archives, paths
from evalshelf.formats.files.reader import read_table, read_text, text_of
from evalshelf.formats.files.table import Table
from evalshelf.formats.results import footers, tables, tools, values
from evalshelf.formats.results.columns import RESULT_FILE, choose_columns
from evalshelf.formats.results.samples import runs_of
from evalshelf.formats.results.tools import inspect_logs, ragas
from evalshelf.formats.results.tools.reading import Report
from evalshelf.rules.common.wording import listing, shorten
from evalshelf.rules.runs.matching import FileRun
from evalshelf.rules.scoring.names import twins

_AS_FOUND = ResultReading.model_construct()
_NO_SCORES = "The file holds outputs, but no scores."
_COLUMNS_NAMED = 100


@dataclass
class ResultFile:
    """What could be read, beside what could not, so that a preview can show both."""

    about: FileRead
    runs: list[FileRun] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[Detail] = field(default_factory=list)

    def checked(self) -> list[FileRun]:
        if self.problems:
            raise BadData.listing(self.problems)
        return self.runs

    def one(self, variant: str | None, option: str = "variant") -> FileRun:
        """The error lists the variants, also as its details."""
        runs = self.checked()
        named = [run for run in runs if variant is not None and run.variant == variant.strip()]
        if named or (variant is None and len(runs) == 1):
            return (named or runs)[0]
        if not (names := [run.variant for run in runs if run.variant]):
            raise BadData(f"The file has no variants, so leave {option} out.")
        lacks = f"has no variant {shorten(variant, 100)!r}" if variant else f"holds {len(names)} runs"
        raise BadData(
            f"The file {lacks}. Choose one with {option}: {', '.join(names)}.",
            [Detail(field="variant", message=name) for name in names],
        )


def read_result_file(data: bytes, filename: str, reading: ResultReading = _AS_FOUND) -> ResultFile:
    try:
        file = _read(data, filename, reading)
    except Invalid as error:
        raise BadData(error.message, error.details) from None
    if len(file.runs) > limits.VARIANTS:
        file.problems.append(Detail(message=f"The file holds more than the limit of {limits.VARIANTS} runs."))
    if not (file.problems or file.runs):
        file.problems.append(Detail(message=" ".join(["The file holds no results.", *file.warnings])))
    file.problems.sort(key=lambda detail: detail.line or 0)
    file.warnings = list(map(clean, file.warnings))
    file.about.variants = [run.variant or "" for run in file.runs] if len(file.runs) > 1 else []
    for run in file.runs:
        run.warnings = [*file.warnings, *run.warnings, *_of_spellings(run)]
    return file


def _of_spellings(run: FileRun) -> list[str]:
    further = (name for scores in run.further.values() for name, _ in scores)
    if not (alike := twins(chain(further, (row.name for row in run.rows if row.name)))):
        return []
    return [
        f"These evaluators differ only in letter case or Unicode form, and are kept apart: {listing(alike)}."
        " If they are one, spell it one way."
    ]


def _read(data: bytes, filename: str, reading: ResultReading) -> ResultFile:
    if archives.is_zip(data):
        if inspect_logs.is_log(archives.names(data)) and (
            found := tools.recognise(inspect_logs.unpack(data))
        ):
            return _of_tool(*found, reading, [])
        return _of_table(read_table(data, filename, RESULT_FILE, reading), reading)
    decoded = text_of(data, reading)
    if found := tools.recognise(_whole(decoded.text)):
        return _of_tool(*found, reading, decoded.warnings)
    table = read_text(decoded, filename, RESULT_FILE, reading)
    if not (table.textual or table.problems) and (
        found := tools.recognise([row.cells for row in table.rows])
    ):
        return _of_tool(*found, reading, decoded.warnings)
    return _of_table(table, reading)


def _whole(text: str) -> Any:
    """The object that the text is, if it is one. The reader of tables names what is wrong."""
    if not re.match(r"\s*\{", text):
        return None
    try:
        return any_json(text)
    except (ValueError, RecursionError):
        return None


def _of_tool(tool: str, report: Report, reading: ResultReading, warnings: list[str]) -> ResultFile:
    if len(report.samples) > limits.RESULT_ROWS:
        raise Invalid(RESULT_FILE.too_many)
    file = ResultFile(FileRead(format=tool), warnings=[*warnings, *report.warnings])
    left_out = {name for name, column in reading.mapping.items() if not column}
    if reading.mapping.keys() - left_out:
        raise Invalid.at(
            "mapping", f"a file of {tool} has no columns to map. Only score_NAME can be left out"
        )
    for sample in report.samples if left_out else ():
        sample.findings = {
            name: one for name, one in sample.findings.items() if METRIC + name not in left_out
        }
    said = [s for s in report.samples if s.findings or s.fields.keys() & {"output", "agent_error"}]
    if said and not any(sample.findings or "agent_error" in sample.fields for sample in said):
        file.warnings.append(_NO_SCORES)
    file.runs = runs_of(said, file.problems)
    return file


def _of_table(table: Table, reading: ResultReading) -> ResultFile:
    of_ragas, offered = ragas.adapt(table), paths.offered(table)
    if "Grader Reason" in table.columns and any(column.startswith("[") for column in table.columns):
        raise Invalid("promptfoo's CSV lacks each metric's verdict. Write its results as JSON instead.")
    if totals := footers.drop(table):
        table.warnings.append(f"Skipped the totals on {tables.lines(totals)}.")
    layout = choose_columns(table, reading.mapping, of_ragas or [])
    # An object whose every part was read is not left out.
    opened = {path.partition(".")[0] for path in layout.mapping.values()}
    left_out = [clean(column) for column in layout.unused if column not in opened or table.values(column)]
    rows = tables.Rows(layout, of_ragas or ())
    runs = runs_of(list(rows.samples()), table.problems)
    for run in runs if rows.by_position else ():
        run.paired_by, run.made_up = "position", {row.case_id for row in run.rows}
    if reading.header_row is None and any(map(values.said, layout.metrics.values())):
        table.warnings += table.doubts_of_header()
    if left_out:
        table.warnings.append(f"Columns left out: {listing(left_out, most=_COLUMNS_NAMED)}.")
    # A harness of our own layout may send its scores in another file, or leave them to a judge.
    is_ours = layout.has_our_ids and not left_out
    if layout.is_wide and runs and not (layout.metrics or is_ours) and "output" in layout.fields:
        table.warnings.append(_NO_SCORES)
    about = FileRead(
        **dict(table.how_read(offered)),
        format="Ragas" if of_ragas is not None and layout.is_wide else "table",
        mapping={clean(name): clean(column) for name, column in layout.mapping.items()},
        left_out=left_out,
    )
    return ResultFile(about, runs, table.warnings, table.problems)
