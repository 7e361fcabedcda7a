"""DeepEval's test run."""

import re
from typing import Any

from evalshelf.contracts.calls import call_name
from evalshelf.formats.messages import find_messages
from evalshelf.formats.results import values
from evalshelf.formats.results.samples import Sample
from evalshelf.formats.results.tools.reading import (
    Camel,
    Report,
    at,
    by_name,
    did,
    drop_unfit_names,
    labels,
    shaped,
)
from evalshelf.rules.common.chats import message
from evalshelf.rules.scoring.findings import Finding

# It numbers those that have no name, and a number is another case's once the file changes.
_UNNAMED = re.compile(r"(conversational_)?test_case_\d+")


class _Metric(Camel):
    name: str
    success: bool | None = None
    score: Any = None
    reason: Any = None
    error: str | None = None


class _Case(Camel):
    name: str | None = None
    input: Any = None
    actual_output: Any = None
    expected_output: Any = None
    turns: list[dict[str, Any]] | None = None
    tools_called: list[Any] | None = None
    expected_tools: list[Any] | None = None
    tags: list[str] | None = None
    additional_metadata: Any = None
    metadata: Any = None
    token_cost: Any = None
    completion_time: float | None = None
    order: int | None = None
    metrics_data: list[_Metric] | None = None
    # Its name before version 1.
    metrics_metadata: list[dict[str, Any]] | None = None


class _Run(Camel):
    test_cases: tuple[_Case, ...] = ()
    conversational_test_cases: tuple[_Case, ...] = ()


def read(document: Any) -> Report | None:
    run = at(document, "testRunData") or document
    if not (isinstance(run, dict) and "testCases" in run):
        return None
    listed = run["testCases"] if isinstance(run["testCases"], list) else []
    has_metrics = any(at(case, key) for case in listed for key in ("metricsData", "metricsMetadata"))
    if not (has_metrics or {"conversationalTestCases", "metricsScores"} & run.keys()):
        return None
    found = shaped(_Run, run)
    cases = sorted([*found.test_cases, *found.conversational_test_cases], key=lambda case: case.order or 0)
    return Report(drop_unfit_names(list(map(_sample, cases))))


def _sample(case: _Case) -> Sample:
    older = [{"name": one.get("metric"), **one} for one in case.metrics_metadata or ()]
    findings = by_name((one.name, _finding(one)) for one in case.metrics_data or shaped(list[_Metric], older))
    asked, output, calls = case.input, case.actual_output, case.tools_called
    about = labels(case.additional_metadata or case.metadata) | {"tags": case.tags}
    about["expected_tools"] = list(filter(None, map(call_name, case.expected_tools or ())))
    if said := find_messages(
        [{key: turn.get(key) for key in ("role", "content")} for turn in case.turns or ()]
    ):
        texts = [one.text for one in said if one.role == "user" and one.text.strip()]
        asked, about["follow_ups"], output = next(iter(texts), None), texts[1:], said[-1].text
        calls = [
            c for turn in case.turns or () for c in shaped(list[Any], turn.get("toolsCalled") or [])
        ] or None
    # It does not call the agent. Metrics that all fail on a missing answer are not at fault.
    has_crashed = output is None and not calls and all(one.error for one in findings.values())
    crash = "The test case has no actual output." if has_crashed else None
    fields = did(output, crash, case.completion_time, calls, [{"cost_usd": case.token_cost}])
    return Sample(
        id=None if _UNNAMED.fullmatch(case.name or "") and asked is not None else case.name,
        input=asked,
        reference=case.expected_output,
        fields=fields | ({"chat": [message(one.role, one.text) for one in said]} if said else {}),
        findings=findings,
        about=about,
        distinction=about.get("follow_ups"),
    )


def _finding(metric: _Metric) -> Finding:
    if metric.error:
        return Finding(error=metric.error)
    if metric.success is None or metric.score is None or metric.score != metric.score:
        return values.of_tool(metric.score, metric.reason)
    return values.decided(metric.success, metric.score, metric.reason)
