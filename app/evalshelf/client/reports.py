"""A gate's report, as tables for a terminal, as Markdown and as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from evalshelf.contracts.compare import CaseComparison, Figures
from evalshelf.contracts.gate import Report
from evalshelf.contracts.runs import EvaluatorSummary, Outcome, Run
from evalshelf.rules.common.wording import brief, number, p_value, percent, plural, printable, signed

REGRESSIONS_SHOWN = 20
# A paragraph, or a table whose first row is its header.
Block = str | list[Sequence[str]]


def headline(report: Report) -> str:
    if report.comparison:
        return report.comparison.summary
    return f"Recorded {plural(report.run.trials, 'trial')} of {plural(report.run.cases, 'case')}"


def blocks(report: Report) -> Iterator[Block]:
    run, compared = report.run, report.comparison
    against = f", against {compared.baseline} ({compared.baseline_run.version})" if compared else ""
    yield f"{run.run_id} ({run.version}) on {run.set}{against}."
    if compared and compared.evaluators:
        yield [
            ("Evaluator", "Baseline", "Candidate", "Change", "Worse", "Better", "Verdict"),
            *(
                (
                    *(
                        evaluator.name,
                        rate(evaluator.baseline),
                        rate(evaluator.candidate),
                        signed(evaluator.delta),
                    ),
                    *(
                        str(evaluator.worse),
                        str(evaluator.better),
                        f"{evaluator.verdict} ({p_value(evaluator.adjusted_p_value)})",
                    ),
                )
                for evaluator in compared.evaluators
            ),
        ]
    elif run.evaluators:
        yield [
            ("Evaluator", "Pass rate", "Mean", "Errors"),
            *(
                (evaluator.name, rate(evaluator), number(evaluator.mean), str(evaluator.errors))
                for evaluator in run.evaluators
            ),
        ]
    if compared and compared.verdict == "unclear":
        yield "Unclear does not mean safe."
    if compared and (shown := compared.cases.results[:REGRESSIONS_SHOWN]):
        rows = [
            (case.case_id, brief(case.input, 40), _moves(case), brief(report.reasons.get(case.case_id), 80))
            for case in shown
        ]
        yield [("Regressed case", "Input", "What moved", "Why"), *rows]
        if more := compared.counts.regression - len(shown):
            yield f"And {plural(more, 'more regression')}."
    yield from report.errors
    checked = {check.message for check in report.checks}
    yield from (
        f"Problem: {problem.message}" for problem in report.problems if problem.message not in checked
    )
    yield from compared.notes if compared else run.warnings
    if report.checks:
        checks = [("pass" if check.passed else "FAIL", check.name, check.message) for check in report.checks]
        yield [("Gate", "Check", "Why"), *checks]
        yield "The gate passed." if report.passed else "The gate failed."


def rate(figures: Figures | EvaluatorSummary | Run) -> str:
    if figures.pass_rate is None:
        return "no verdicts"
    return f"{percent(figures.pass_rate)} ({figures.passes:,} of {figures.passes + figures.failures:,})"


def as_markdown(report: Report) -> str:
    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |"

    mark = ("✅ " if report.passed else "❌ ") if report.checks else ""
    parts = [f"### {mark}{_escaped(headline(report))}"]
    for block in blocks(report):
        if isinstance(block, str):
            parts.append(_escaped(block))
        else:
            parts.append("\n".join([row(block[0]), "|" + " --- |" * len(block[0]), *map(row, block[1:])]))
    return "\n\n".join([*parts, f"[Open in Evalshelf](<{report.url}>)"]) + "\n"


def as_junit(report: Report) -> str:
    """A regression is a failure only if the gate failed, so that noise does not turn a build red."""
    regressed = report.comparison.cases.results if report.comparison else []
    tests = [
        *(
            ("gate", check.name, None if check.passed else "failure", check.message)
            for check in report.checks
        ),
        *(
            ("case", case.case_id, "skipped" if report.passed else "failure", _moves(case))
            for case in regressed
        ),
    ] or [("run", report.run_id, None, headline(report))]
    outcomes = [outcome for _, _, outcome, _ in tests]
    counts = {
        "tests": len(tests),
        "failures": outcomes.count("failure"),
        "skipped": outcomes.count("skipped"),
    }
    root, name = ElementTree.Element("testsuites"), printable(report.run.set)
    suite = ElementTree.SubElement(root, "testsuite", {k: str(n) for k, n in counts.items()}, name=name)
    for group, title, outcome, message in tests:
        test = ElementTree.SubElement(suite, "testcase", classname=f"{name}.{group}", name=printable(title))
        if outcome:
            ElementTree.SubElement(test, outcome, message=printable(message)).text = report.url
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _moves(case: CaseComparison) -> str:
    moves = [
        f"{evaluator.name}: {_outcome(evaluator.baseline)} to {_outcome(evaluator.candidate)}"
        for evaluator in case.evaluators
        if evaluator.change == "worse"
    ]
    marks = {"new, and fails": case.no_baseline, "agent error": case.agent_errors, "flaky": case.flaky}
    return "; ".join([*moves, *(mark for mark, applies in marks.items() if applies)])


def _outcome(outcome: Outcome | None) -> str:
    verdicts = outcome.passes + outcome.failures if outcome else 0
    if not outcome or not verdicts or outcome.value != outcome.passes / verdicts:
        return number(outcome.value if outcome else None)
    return f"{outcome.passes} of {verdicts}" if verdicts > 1 else "pass" if outcome.passed else "fail"


def _escaped(text: str) -> str:
    """The zero-width space keeps a forge from notifying whoever has that name."""
    return re.sub(r"[\\`*_\[\]<>|~&#$]", r"\\\g<0>", printable(text)).replace("@", "@\u200b")
