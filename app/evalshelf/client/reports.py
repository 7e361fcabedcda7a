"""A gate's report, as tables for a terminal, as Markdown and as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from evalshelf.contracts.compare import CaseComparison, Figures
from evalshelf.contracts.gate import Report
from evalshelf.contracts.runs import EvaluatorSummary, Outcome, Run
from evalshelf.rules.common.chats import brief_input
from evalshelf.rules.common.wording import brief, number, p_value, percent, plural, printable, signed
from evalshelf.rules.compare.headline import up_to, weakest

REGRESSIONS_SHOWN = 20
# A paragraph, or a table whose first row is its header.
Block = str | list[Sequence[str]]


def headline(report: Report) -> str:
    if report.comparison:
        return report.comparison.summary
    run = report.run
    return f"Recorded {plural(run.trials, 'trial')} of {run.coverage or plural(run.cases, 'case')}"


def blocks(report: Report) -> Iterator[Block]:
    run, compared = report.run, report.comparison
    against = f", against {compared.baseline} ({compared.baseline_run.version})" if compared else ""
    reruns = f", with {plural(run.reruns, 'rerun')}" if run.reruns else ""
    yield f"{run.run_id} ({run.version}) on {run.set}{reruns}{against}."
    if compared and compared.details:
        yield " ".join(compared.details)
    if compared and compared.evaluators:
        yield [
            ("Evaluator", "Baseline", "Candidate", "Change", "Worse", "Better", "Verdict"),
            *(
                (
                    *(
                        evaluator.name,
                        rate(evaluator.baseline, compared.baseline_run, evaluator.name),
                        rate(evaluator.candidate, run, evaluator.name),
                        signed(evaluator.delta),
                    ),
                    *(
                        str(evaluator.worse),
                        str(evaluator.better),
                        f"{compared.standing(evaluator)} ({p_value(evaluator.adjusted_p_value)})",
                    ),
                )
                for evaluator in compared.evaluators
            ),
        ]
    elif run.evaluators:
        yield [
            ("Evaluator", "Pass rate", "Mean", "Errors"),
            *(
                (
                    evaluator.name,
                    rate(evaluator, run, evaluator.name),
                    number(evaluator.mean),
                    str(evaluator.errors),
                )
                for evaluator in run.evaluators
            ),
        ]
    if compared and (shown := compared.cases.results[:REGRESSIONS_SHOWN]):
        rows = [
            (
                case.case_id,
                brief_input(case.input, 40),
                _moves(case),
                brief(report.reasons.get(case.case_id), 80),
            )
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
        yield _closing(report)


def way_forward(report: Report) -> list[str]:
    """Paragraphs that are safe in a terminal and in Markdown, to which the indent makes a command code."""
    if unjudged := report.comparison.unjudged if report.comparison else None:
        return ["To judge both runs alike:", *(f"    {printable(one.command)}" for one in unjudged)]
    settling = report.comparison.settling if report.comparison else None
    is_open = report.comparison and (report.comparison.is_open or not report.passed)
    if not (settling and is_open) or report.until_clear:
        return []
    return ["To settle it:", f"    {printable(settling.command)}"]


def _closing(report: Report) -> str:
    if not report.passed:
        return "The gate failed."
    return f"The gate passed, but {doubt}." if (doubt := _doubt(report)) else "The gate passed."


def _doubt(report: Report) -> str | None:
    """Why a gate that passed gets no tick."""
    compared = report.comparison
    if compared and compared.is_open:
        unclear = weakest(compared.evaluators)
        return f"the agent could be {up_to(unclear)}" if unclear else "the verdict is unclear"
    if compared and compared.fails_gate:
        return "it leaves out the regression above"
    if compared and compared.new_failures:
        return f"it leaves out {plural(compared.new_failures, 'failing case')} that the baseline lacks"
    return "the run has a problem" if report.problems else None


def rate(figures: Figures | EvaluatorSummary | Run, run: Run | None = None, name: str | None = None) -> str:
    """`run` and `name` are those of an evaluator's figures."""
    of = run or (figures if isinstance(figures, Run) else None)
    coverage = f", in {of.coverage}" if of and of.coverage else ""
    coverage += ", direction not set" if of and of.doubts_direction(name) else ""
    if figures.pass_rate is None:
        mean = figures.mean if isinstance(figures, Figures) else None
        return ("no verdicts" if mean is None else f"mean {number(mean)}") + coverage
    verdicts = figures.passes + figures.failures
    return f"{percent(figures.pass_rate)} ({figures.passes:,} of {verdicts:,}){coverage}"


def as_markdown(report: Report) -> str:
    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |"

    mark = ("❌ " if not report.passed else "⚠️ " if _doubt(report) else "✅ ") if report.checks else ""
    parts = [f"### {mark}{_escaped(headline(report))}"]
    for block in blocks(report):
        if isinstance(block, str):
            parts.append(_escaped(block))
        else:
            parts.append("\n".join([row(block[0]), "|" + " --- |" * len(block[0]), *map(row, block[1:])]))
    return "\n\n".join([*parts, *way_forward(report), f"[Open in Evalshelf](<{report.url}>)"]) + "\n"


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
        + (
            f" (reruns: {again.passes} of {again.passes + again.failures})"
            if (again := evaluator.reruns)
            else ""
        )
        for evaluator in case.evaluators
        if evaluator.change == "worse"
    ]
    marks = {
        "confirmed": case.confirmed,
        "new, and fails": case.no_baseline,
        "agent error": case.agent_errors,
        "flaky": case.flaky,
    }
    return "; ".join([*moves, *(mark for mark, applies in marks.items() if applies)])


def _outcome(outcome: Outcome | None) -> str:
    verdicts = outcome.passes + outcome.failures if outcome else 0
    if not outcome or not verdicts or outcome.value != outcome.passes / verdicts:
        return number(outcome.value if outcome else None)
    return f"{outcome.passes} of {verdicts}" if verdicts > 1 else "pass" if outcome.passed else "fail"


def _escaped(text: str) -> str:
    """The zero-width space keeps a forge from notifying whoever has that name."""
    return re.sub(r"[\\`*_\[\]<>|~&#$]", r"\\\g<0>", printable(text)).replace("@", "@\u200b")
