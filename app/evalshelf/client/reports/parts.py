"""What a report says, as paragraphs and tables."""

from collections.abc import Iterator, Sequence

from evalshelf.contracts.causes import WITH_EXAMPLE, Example
from evalshelf.contracts.compare import Comparison, Figures
from evalshelf.contracts.gate import Report
from evalshelf.contracts.runs import EvaluatorSummary, Run
from evalshelf.rules.common.wording import (
    brief,
    dollars,
    listing,
    number,
    p_value,
    percent,
    plural,
    printable,
    signed,
)
from evalshelf.rules.compare import commands
from evalshelf.rules.compare.headline import up_to, weakest
from evalshelf.rules.costs.figures import LABELS, in_words
from evalshelf.rules.runs.totals import extent

REGRESSIONS_SHOWN = 20
# A paragraph, or a table whose first row is its header.
Block = str | list[Sequence[str]]


def headline(report: Report) -> str:
    if report.comparison:
        return report.comparison.summary
    return f"Recorded {extent(report.run)}"


def blocks(report: Report) -> Iterator[Block]:
    """For a terminal, under the headline."""
    compared = report.comparison
    yield from context(report)
    if compared:
        yield from causes(compared)
    yield from figures(report)
    if compared and (shown := examples_of(compared)):
        rows = [
            (one.case_id, brief(one.input, 40), one.moved, brief(report.reasons.get(one.case_id), 80))
            for one in shown
        ]
        yield [("Regressed case", "Input", "What moved", "Why"), *rows]
        if more := compared.counts.regression - len(shown):
            yield f"And {plural(more, 'more regression')}."
    yield from report.errors
    yield from remarks(report)
    yield from gate(report)


def examples_of(compared: Comparison) -> list[Example]:
    """Those of the causes and the others, in the order of the comparison's cases."""
    places = {case.case_id: place for place, case in enumerate(compared.cases.results)}
    every = [*(cause.example for cause in compared.causes or () if cause.example), *compared.examples]
    return sorted(every, key=lambda one: places.get(one.case_id, len(places)))


def context(report: Report) -> Iterator[str]:
    run, compared = report.run, report.comparison
    against = f", against {compared.baseline} ({compared.baseline_run.version})" if compared else ""
    reruns = f", with {plural(run.reruns, 'rerun')}" if run.reruns else ""
    yield f"{run.run_id} ({run.version}){f' on {run.set}' if report.url else ''}{reruns}{against}."
    if compared and compared.details:
        yield " ".join(compared.details)


def causes(compared: Comparison) -> Iterator[Block]:
    if found := compared.causes:
        rows = [
            (
                ", and ".join([cause.summary, *cause.also[:1]]),
                str(cause.others),
                listing(cause.case_ids[:3], len(cause.case_ids)),
            )
            for cause in found[:WITH_EXAMPLE]
        ]
        yield [("Cause", "Also in others", "Cases"), *rows]
        yield from beyond_causes(compared)


def beyond_causes(compared: Comparison) -> Iterator[str]:
    if rest := (compared.causes or [])[WITH_EXAMPLE:]:
        cases = sum(len(cause.case_ids) for cause in rest)
        yield f"{plural(len(rest), 'smaller cause has', 'smaller causes have')} {cases:,} more cases."
    if compared.unexplained:
        yield f"{plural(compared.unexplained, 'regression has', 'regressions have')} no shared cause."


def figures(report: Report) -> Iterator[Block]:
    run, compared = report.run, report.comparison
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
    yield from _costs(report)


def _costs(report: Report) -> Iterator[Block]:
    run, compared = report.run, report.comparison
    sides = {"Baseline": compared.baseline_cost, "Candidate": compared.candidate_cost} if compared else {}
    sides = sides or ({"Run": report.cost} if report.cost else {})
    known = [name for name in LABELS if any(getattr(cost, name) is not None for cost in sides.values())]
    if known:
        rows = [(LABELS[name], *(in_words(cost, name) for cost in sides.values())) for name in known]
        yield [("Cost and time", *sides), *rows]
    if run.cost_usd is not None or run.cost_note:
        amount = "an unknown amount" if run.cost_usd is None else dollars(run.cost_usd, run.cost_partial)
        yield f"The run cost {amount}, without judges. {run.cost_note or ''}".rstrip()


def remarks(report: Report) -> Iterator[str]:
    checked = {check.message for check in report.checks}
    yield from (
        f"Problem: {problem.message}" for problem in report.problems if problem.message not in checked
    )
    yield from report.comparison.notes if report.comparison else report.run.warnings


def gate(report: Report) -> Iterator[Block]:
    said = f"{headline(report)}."
    if report.checks:
        checks = [
            (
                "pass" if check.passed else "FAIL",
                check.name,
                "See the first line." if check.message == said else check.message,
            )
            for check in report.checks
        ]
        yield [("Gate", "Check", "Why"), *checks]
        yield _closing(report)


def way_forward(report: Report) -> list[str]:
    """Paragraphs that are safe in a terminal and in Markdown, to which the indent makes a command code."""
    if unjudged := report.comparison.unjudged if report.comparison else None:
        return ["To judge both runs alike:", *(f"    {printable(one.command)}" for one in unjudged)]
    if not report.url and report.comparison and (unset := report.comparison.unset):
        return ["To set what is lacking, add:", *(f"    {printable(commands.setting(one))}" for one in unset)]
    settling = report.comparison.settling if report.comparison else None
    is_open = report.comparison and (report.comparison.is_open or not report.passed)
    if not (settling and is_open) or report.until_clear:
        return []
    return ["To settle it:", f"    {printable(settling.command)}"]


def _closing(report: Report) -> str:
    if not report.passed:
        return "The gate failed."
    return f"The gate passed, but {doubt}." if (doubt := doubt_in(report)) else "The gate passed."


def doubt_in(report: Report) -> str | None:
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
