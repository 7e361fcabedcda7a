"""How a pytest session ends: the verdict on each recorded run, the gate, and the exit code."""

from contextlib import closing
from dataclasses import dataclass
from typing import IO, Any, Self

import pytest
from pydantic import Field

from evalshelf.client import gating, reports
from evalshelf.client.pytest_runs import Recording
from evalshelf.client.reports import files, parts
from evalshelf.client.reports.markdown import LIMIT
from evalshelf.contracts.compare import Margin
from evalshelf.contracts.errors import EvalshelfError
from evalshelf.contracts.gate import Report, RunCheckQuery
from evalshelf.contracts.validation import parse
from evalshelf.rules.common.plain_text import lines_of
from evalshelf.rules.common.wording import plural, printable
from evalshelf.rules.compare.gate import Condition, Gate


class _Options(RunCheckQuery):
    compare_to: str | None = None
    margin: Margin | None = None
    fail_if: list[str] = Field(default_factory=list)
    max_regressions: int | None = Field(default=None, ge=0)
    allow_problems: bool = False
    markdown: str | None = None
    junit: str | None = None


@dataclass
class Ending:
    gate: Gate
    compare_to: str | None
    markdown: IO[str] | None
    junit: IO[str] | None

    @classmethod
    def read(cls, options: dict[str, Any]) -> Self:
        try:
            asked = parse(_Options, {name.replace("-", "_"): value for name, value in options.items()})
            gate = Gate(
                on_verdict=asked.compare_to is not None,
                conditions=list(map(Condition.read, asked.fail_if)),
                max_regressions=asked.max_regressions,
                allow_problems=asked.allow_problems,
                names_baseline=asked.compare_to is not None,
                margin=asked.margin,
                must_pass=asked.must_pass,
                scaling=asked.scaling(),
            )
            markdown, junit = (files.opened(path) if path else None for path in (asked.markdown, asked.junit))
        except (EvalshelfError, OSError) as error:
            raise pytest.UsageError(printable(f"evalshelf: {error}")) from None
        return cls(gate, asked.compare_to, markdown, junit)

    def conclude(self, session: pytest.Session, recording: Recording, failed_cases: int) -> list[str]:
        """Returns the lines of the summary. A session that was cut short leaves its runs unfinished."""
        is_cut_short = session.exitstatus == pytest.ExitCode.INTERRUPTED or bool(session.shouldfail)
        made: list[Report] = []
        with closing(recording.client) as client:
            runs, lines, errors = recording.finish(is_cut_short)
            for run in runs:
                try:
                    comparison = gating.against(client, run, self.compare_to, self.gate)
                    made.append(
                        gating.report(client, run, comparison, self.gate, with_cases=bool(self.junit))
                    )
                except EvalshelfError as error:
                    errors.append(f"Recorded the run {run.run_id}, but cannot give its verdict. {error}")
        self._write(made)
        lines = [*map(printable, lines), *(line for report in made for line in self._lines(report))]
        if errors:
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR
        elif self.gate.is_set and not (made and all(report.passed for report in made)):
            lines += ["The gate failed: no run was completed."] * (not made)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        elif (
            self.gate.on_verdict
            and session.exitstatus == pytest.ExitCode.TESTS_FAILED
            and session.testsfailed == failed_cases
        ):
            failed = plural(failed_cases, "failed trial does", "failed trials do")
            lines.append(f"The gate decides, so {failed} not fail the session.")
            session.exitstatus = pytest.ExitCode.OK
        return [*lines, *map(printable, errors)]

    def _lines(self, report: Report) -> list[str]:
        first = printable(f"{report.run.set}: {reports.headline(report)}")
        if self.gate.is_set:
            return [first, *lines_of([*reports.blocks(report), report.url])]
        causes = list(lines_of(parts.causes(report.comparison))) if report.comparison else []
        return [first, *causes, *[""] * bool(causes), printable(report.url)]

    def _write(self, made: list[Report]) -> None:
        if self.markdown:
            with self.markdown as file:
                file.write("\n".join(reports.as_markdown(report, LIMIT // len(made)) for report in made))
        if self.junit:
            with self.junit as file:
                file.write(reports.as_junit(*made) if made else "")
