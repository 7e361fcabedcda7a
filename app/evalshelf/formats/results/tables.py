"""Reads the rows of a table of results."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from evalshelf.contracts.errors import Invalid
from evalshelf.formats.files import cells
from evalshelf.formats.files.table import Row, plain
from evalshelf.formats.results import usage_columns, values
from evalshelf.formats.results.columns import Layout, has_prefix
from evalshelf.formats.results.fields import exported_score, fault, read, read_tags
from evalshelf.formats.results.samples import Sample, check_count
from evalshelf.rules.common.wording import as_text, brief, listing
from evalshelf.rules.scoring.findings import Finding

_SCORE_OR_CRASH = frozenset(["score", "label", "error", "agent_error"])
_OF_THE_CASE = ("input", "reference", "tags", "variant")
# These count as the sheet shows them, and the others by their exact value.
_SHOWN = ("case_id", "input", "reference", "output", "name", "variant")
_LAYOUTS = (
    "A metric is a column of numbers, or of yes and no. Or give each row a name and a score or label,"
    " or map a column to score_NAME."
)


class Rows:
    def __init__(self, layout: Layout, always_asked: Collection[str]) -> None:
        """A blank is an evaluator's error under `always_asked`, and else only among mostly filled cells."""
        self._layout, self._table = layout, layout.table
        self._usage = usage_columns.UsageColumns(
            {f: c for f, c in layout.fields.items() if f in usage_columns.NAMES}
        )
        self._of_the_case = [layout.fields.get(name, "") for name in _OF_THE_CASE]
        self._has_usage = not usage_columns.NAMES.keys().isdisjoint(layout.fields)
        self._own = {f: c for f, c in layout.fields.items() if f not in (*usage_columns.NAMES, *_OF_THE_CASE)}
        filled = {column: len(self._table.values(column)) for column in layout.metrics.values()}
        self._asked = {
            column
            for column, count in filled.items()
            if not has_prefix(column) and (column in always_asked or 2 * count >= len(self._table.rows))
        }
        check_count(sum(len(self._table.rows) if c in self._asked else count for c, count in filled.items()))
        self._decimal_commas = {c for c in filled if any(map(cells.has_decimal_comma, self._table.values(c)))}
        self._positions: Counter[tuple[str, ...]] = Counter()
        self._unscored: Counter[str] = Counter()
        self._strays: dict[str, None] = {}
        self._skipped: list[str] = []
        self._unplaced: list[str] = []
        self.by_position = not layout.fields.keys() & {"case_id", "input"}

    def samples(self) -> Iterator[Sample]:
        table, fields = self._table, self._layout.fields
        if table.rows and not self._holds_results():
            table.problem(table.rows[0].line, f"No column holds a result. {table.columns_found()} {_LAYOUTS}")
            return
        if (
            table.rows
            and fields.keys() & {"score", "label"}
            and not ("name" in fields or self._layout.metrics)
        ):
            column = fields.get("score") or fields["label"]
            how = f"Add a column name, or map score_NAME to {column}"
            table.problem(table.rows[0].line, f"a score needs the evaluator's name. {how}")
            return
        shown = {fields.get(name) for name in _SHOWN}
        for row in table.rows:
            for column in row.cells if table.unformatted else ():
                if column not in shown:
                    row.cells[column] = table.unformatted.get((row.line, column), row.cells[column])
            try:
                if sample := self._sample(row):
                    yield sample
            except Invalid as error:
                table.report(error.details)
        table.warnings += self._warnings()

    def _holds_results(self) -> bool:
        layout, fields = self._layout, self._layout.fields
        # Beside a column that is left out, costs alone would hide a misspelt score.
        has_only_usage = (fields.keys() & usage_columns.NAMES.keys()) - {"model"} and not layout.unused
        # Questions and answers alone are a file of cases.
        has_output = "output" in fields and ("output" in layout.chosen or plain(fields["output"]) != "answer")
        return bool(
            layout.metrics
            or has_only_usage
            or has_output
            or fields.keys() & {*_SCORE_OR_CRASH, "tools_called"}
        )

    def _sample(self, row: Row) -> Sample | None:
        layout, fields = self._layout, read(row, self._own, self._table.textual)
        asked, reference, tags, variant = map(row.cells.get, self._of_the_case)
        variant = brief(variant, 100) if "variant" in layout.fields else None
        if self.by_position:
            self._positions[
                place := (variant or "", as_text(fields.get("name")), as_text(fields.get("trial")))
            ] += 1
            fields["case_id"] = f"row-{self._positions[place]}"
        elif "case_id" not in fields and (asked is None or asked != asked):
            holds_nothing = not fields and row.cells.keys().isdisjoint(layout.metrics.values())
            if layout.is_wide and (self._table.textual or holds_nothing):
                self._skipped.append(str(row.line))
                return None
            raise fault(row, "case_id" if "case_id" in layout.fields else "input", "is required")
        is_trial = (layout.is_wide and bool(layout.metrics)) or "case_id" not in fields
        if self._has_usage:
            trial = row.line if is_trial else (variant, fields["case_id"], fields.get("trial"))
            fields |= self._usage.read(row, str(trial))
        error = fields.pop("error", None) if layout.is_wide else None
        findings = dict(self._findings(row)) if layout.metrics else {}
        if error:
            self._place(error, row, fields, findings)
        if "agent_error" in fields and layout.is_wide:
            findings = {name: one for name, one in findings.items() if not one.error}
        if not findings:
            self._note_missing_score(row, fields)
        if not is_trial:
            fields.setdefault("trial", 0)
        # A text cell can spell NaN, which the contract refuses, or JSON, which only a walk can check.
        is_storable = (
            row.known_storable and fields.keys().isdisjoint(("tools_called", "chat")) and not findings
        )
        about = {"tags": read_tags(tags)} if tags else {}
        case_id = fields.pop("case_id", None)
        return Sample(
            case_id, asked, reference, fields, findings, about, None, variant, row.line, is_storable
        )

    def _findings(self, row: Row) -> Iterator[tuple[str, Finding]]:
        layout = self._layout
        for name, column in layout.metrics.items():
            cell, reason = row.cells.get(column), row.cells.get(layout.reasons.get(name, ""))
            if has_prefix(column):
                yield from [(name, exported_score(cell))] if cell is not None else []
                continue
            if isinstance(cell, str) and cells.is_ambiguous(cell):
                if column not in self._decimal_commas:
                    raise fault(row, column, cells.ambiguity(cell))
                cell = cell.replace(",", ".")
            if cell is not None or (column in self._asked and (self._table.textual or column in row.cells)):
                if not (finding := values.said(cell)):
                    finding = values.no_score(cell)
                    if cell is not None and not cells.is_nothing(cell):
                        self._strays[f"{brief(cell, 30)!r} under {name}"] = None
                why = finding.explanation if reason is None or cells.is_nothing(reason) else as_text(reason)
                yield name, finding._replace(explanation=why)
            else:
                self._unscored[name] += 1

    def _place(self, error: str, row: Row, fields: dict[str, Any], findings: dict[str, Finding]) -> None:
        """A wide table's `error` is the agent's only if that gave no answer."""
        failed = [name for name, finding in findings.items() if finding.error]
        if fields.get("output") in (None, "") and len(failed) in (0, len(findings)):
            fields.pop("output", None)
            fields.setdefault("agent_error", error)
        elif failed:
            findings |= dict.fromkeys(failed, Finding(error=error))
        else:
            self._unplaced.append(str(row.line))

    def _note_missing_score(self, row: Row, fields: dict[str, Any]) -> None:
        layout = self._layout
        column = layout.fields.get("score") or (None if layout.metrics else layout.fields.get("label"))
        # An object without the key has no blank score. It may have misspelt the key.
        has_cell = column is not None and (self._table.textual or column in row.cells)
        if has_cell and "name" in fields and _SCORE_OR_CRASH.isdisjoint(fields):
            fields["error"] = values.no_score(row.cells.get(column or "")).error
        elif layout.is_wide and layout.metrics and fields.keys().isdisjoint({"output", "agent_error"}):
            fields |= {"name": next(iter(layout.metrics)), "label": "skipped"}

    def _warnings(self) -> Iterator[str]:
        yield from self._usage.warnings()
        if self._positions:
            yield (
                "The rows have neither ids nor inputs, so they pair by position. That is right only while"
                " every file has the same cases in the same order."
            )
        if self._skipped:
            yield f"Skipped what has neither an input nor an id, on {lines(self._skipped)}."
        if self._strays:
            yield f"No number or verdict, and so an evaluator error: {listing(list(self._strays))}."
        if self._unscored:
            blanks = [f"{name} ({count:,})" for name, count in self._unscored.items()]
            yield f"Rows without a value were taken as not scored: {listing(blanks)}."
        if self._unplaced:
            yield f"An error beside an output and every score was left out, on {lines(self._unplaced)}."


def lines(numbers: list[str]) -> str:
    return f"{'line' if len(numbers) == 1 else 'lines'} {listing(numbers)}"
