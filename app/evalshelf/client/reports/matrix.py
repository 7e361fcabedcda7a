"""Several runs side by side, for a terminal."""

from collections.abc import Iterator

from evalshelf.client.reports.parts import Block, rate
from evalshelf.contracts.matrix import Cell, Matrix, MatrixRun
from evalshelf.rules.common.chats import brief_input
from evalshelf.rules.common.wording import p_value, plural
from evalshelf.rules.costs.figures import in_words


def blocks(matrix: Matrix) -> Iterator[Block]:
    runs = matrix.runs
    yield f"Over the {plural(matrix.shared, 'case')} that all have."
    yield [
        ("Run", "Version", "Verdict", "Cost a trial", "p95 latency"),
        *(
            (
                run.run_id,
                run.run.version,
                run.summary,
                in_words(run, "mean_cost_usd"),
                in_words(run, "p95_latency_ms"),
            )
            for run in runs
        ),
    ]
    yield [("Evaluator", "Run", "Pass rate", "Against the baseline"), *_evaluators(runs)]
    for run in runs:
        yield from (f"Problem in {run.run_id}: {problem.message}" for problem in run.problems)
        yield from (f"{run.run_id}: {note}" for note in [*run.notes, run.cost_note] if note)
    yield from matrix.notes
    if cases := matrix.cases.results:
        rows = [(case.case_id, *map(_cell, case.cells), brief_input(case.input, 40)) for case in cases]
        yield [("Case", *(run.run_id for run in runs), "Input"), *rows]
    more = (
        f" {matrix.cases.count - len(cases):,} more are past --limit."
        if matrix.cases.count > len(cases)
        else ""
    )
    yield f"The runs differ on {plural(matrix.differ, 'case')}, and all fail {matrix.all_fail:,}.{more}"


def _evaluators(runs: list[MatrixRun]) -> Iterator[tuple[str, ...]]:
    each = [(evaluator, run) for run in runs for evaluator in run.evaluators]
    for evaluator, run in sorted(each, key=lambda pair: pair[0].name):
        verdict = f"{evaluator.verdict} ({p_value(evaluator.adjusted_p_value)})" if run.verdict else "-"
        yield evaluator.name, run.run_id, rate(evaluator.candidate, run.run, evaluator.name), verdict


def _cell(cell: Cell) -> str:
    marks = {"regression": " (worse)", "improvement": " (better)", "edited": " (edited)"}
    return (cell.reading.upper() if cell.passed is False else cell.reading) + marks.get(cell.kind or "", "")
