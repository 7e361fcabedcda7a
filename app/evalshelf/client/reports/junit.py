"""A report as JUnit XML: a test for each check of the gate, and for each case."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from evalshelf.client.reports.parts import headline
from evalshelf.contracts.gate import CheckedCase, Report
from evalshelf.rules.common.wording import listing, plural, printable
from evalshelf.rules.compare.examples import moves


class _Test(NamedTuple):
    group: str
    name: str
    outcome: str | None
    message: str
    seconds: float | None = None


def as_junit(report: Report, *more: Report) -> str:
    root = ElementTree.Element("testsuites")
    root.extend([_suite(one) for one in (report, *more)])
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _suite(report: Report) -> ElementTree.Element:
    tests = [
        *(_Test("gate", one.name, None if one.passed else "failure", one.message) for one in report.checks),
        *_cases(report),
    ] or [_Test("run", report.run_id, None, headline(report))]
    outcomes = [test.outcome for test in tests]
    counts = {
        "tests": len(tests),
        "failures": outcomes.count("failure"),
        "skipped": outcomes.count("skipped"),
    }
    name = printable(report.run.set)
    suite = ElementTree.Element("testsuite", {k: str(n) for k, n in counts.items()}, name=name)
    if times := [test.seconds for test in tests if test.seconds is not None]:
        suite.set("time", f"{sum(times):.3f}")
    for test in tests:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"{name}.{test.group}", name=printable(test.name)
        )
        if test.seconds is not None:
            case.set("time", f"{test.seconds:.3f}")
        if test.outcome:
            ElementTree.SubElement(case, test.outcome, message=printable(test.message)).text = (
                report.url or None
            )
    return suite


def _cases(report: Report) -> Iterator[_Test]:
    """A case is a failure only where it fails the gate, so that noise does not turn a build red."""
    compared = report.comparison
    regressed = _regressions(report)
    must_pass = {case_id: check.name for check in report.checks for case_id in check.case_ids}
    cases = {case.case_id: case for case in report.cases or ()}
    for case_id in cases or regressed:
        case = cases.get(case_id)
        why = [regressed.get(case_id) or (_shortfall(case) if case else None)]
        why += [f"Short of the check: {must_pass[case_id]}"] if case_id in must_pass else []
        is_blamed = (
            case_id in regressed or case_id in must_pass or (not compared and case and case.passed is False)
        )
        message = ". ".join(filter(None, why))
        outcome = "failure" if is_blamed and not report.passed else "skipped" if message else None
        seconds = None if not case or case.latency_ms is None else case.latency_ms / 1000
        yield _Test("case", case_id, outcome, message, seconds)


def _regressions(report: Report) -> dict[str, str]:
    """What to say of each."""
    if not (compared := report.comparison):
        return {}
    said = dict.fromkeys(compared.unexplained_ids or (), "Regressed")
    said |= {case.case_id: moves(case) for case in compared.cases.results if case.kind == "regression"}
    for cause in compared.causes or ():
        said |= {i: f"{said.get(i, 'Regressed')}. Cause: {cause.summary}" for i in cause.case_ids}
    return said


def _shortfall(case: CheckedCase) -> str | None:
    """Why it is not shown as passed."""
    if case.passed is None:
        return "No verdict" if case.trials else "Not run"
    crashes = [plural(case.agent_errors, "agent error")] * bool(case.agent_errors)
    return (
        None
        if case.passed
        else "; ".join([*[f"Fails {listing(case.failing)}"] * bool(case.failing), *crashes])
    )
