"""The report of pydantic-evals, written as JSON."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from evalshelf.formats.results import values
from evalshelf.formats.results.samples import Sample
from evalshelf.formats.results.tools.reading import Report, at, by_name, did, drop_unfit_names, labels, shaped
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.scoring.findings import Finding

# It numbers those that have no name, and a number is another case's once the file changes.
_UNNAMED = re.compile(r"Case \d+")


class _Result(msgspec.Struct):
    value: Any = None
    reason: Any = None
    name: str | None = None


class _Failure(msgspec.Struct):
    name: str
    error_message: str = "error"


class _Case(msgspec.Struct):
    name: str | None = None
    source_case_name: str | None = None
    inputs: Any = None
    metadata: Any = None
    expected_output: Any = None
    output: Any = None
    metrics: dict[str, Any] = {}
    assertions: dict[str, _Result] = {}
    scores: dict[str, _Result] = {}
    labels: dict[str, _Result] = {}
    evaluator_failures: list[_Failure] = []
    task_duration: float | None = None
    error_message: str | None = None


class _Report(msgspec.Struct):
    cases: list[_Case]
    failures: list[_Case] = []


def read(document: Any) -> Report | None:
    listed = [
        *(one[0] for key in ("cases", "failures") if isinstance(one := at(document, key), list) and one)
    ]
    if not any(
        isinstance(c, dict) and c.keys() & {"task_duration", "error_stacktrace"} and "inputs" in c
        for c in listed
    ):
        return None
    report = shaped(_Report, document)
    return Report(drop_unfit_names([_sample(case) for case in (*report.cases, *report.failures)]))


def _sample(case: _Case) -> Sample:
    name, findings = case.source_case_name or case.name, by_name(_findings(case))
    usage = case.metrics | {"cost_usd": case.metrics.get("cost")}
    crash = None if case.error_message is None else case.error_message or "error"
    fields = did("" if case.output is None else case.output, crash, case.task_duration, usage=[usage])
    return Sample(
        id=None if _UNNAMED.fullmatch(name or "") and case.inputs is not None else name,
        input=case.inputs,
        reference=case.expected_output,
        fields=fields,
        findings=findings,
        about=labels(case.metadata),
    )


def _findings(case: _Case) -> Iterator[tuple[str, Finding]]:
    # A second result of one name has a key such as Contains_2.
    for key, result in case.assertions.items():
        yield result.name or key, values.decided(result.value is True, reason=result.reason)
    for key, result in case.scores.items():
        yield key, values.of_tool(result.value, result.reason)
    for key, result in case.labels.items():
        yield key, Finding(label=as_text(result.value), explanation=as_text(result.reason) or None)
    for failure in case.evaluator_failures:
        yield failure.name, Finding(error=failure.error_message or "error")
