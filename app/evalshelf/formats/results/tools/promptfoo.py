"""promptfoo's JSON output, versions 2 and 3, and its JSONL."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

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
from evalshelf.rules.common.wording import as_text, brief
from evalshelf.rules.scoring.findings import Finding

_ERROR = 2
# It counts an assertion that could not be applied as a failure, and says so only in words.
_BROKEN = re.compile(
    r"Custom function threw error|(Python|Ruby) code execution failed|Could not (extract JSON|parse)"
    r"|API (call )?error|Webhook error|Invalid regex pattern|[\w-]+ produced malformed response"
)
_IN_A_GRADER = re.compile(r"\bat (async )?(callGradingProvider|runAssertions?|matches[A-Z]\w+)\b")


class _Graded(Camel):
    passed: bool = msgspec.field(default=False, name="pass")
    score: Any = None
    reason: Any = None
    assertion: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    named_scores: dict[str, Any] | None = None
    component_results: list["_Graded"] | None = None


class _Row(Camel):
    provider: Any = None
    prompt: Any = None
    prompt_idx: int | None = None
    test_idx: int = 0
    test_case: dict[str, Any] | None = None
    vars: dict[str, Any] | None = None
    response: dict[str, Any] | None = None
    error: Any = None
    failure_reason: int | None = None
    grading_result: _Graded | None = None
    named_scores: dict[str, Any] | None = None
    latency_ms: float | None = None
    cost: Any = None


def read(document: Any) -> Report | None:
    summary = at(document, "results") if isinstance(at(document, "results"), dict) else document
    listed = summary if isinstance(summary, list) else at(summary, "results")
    first = listed[0] if isinstance(listed, list) and listed else None
    if not (
        isinstance(first, dict)
        and {"prompt", "success"} <= first.keys()
        and first.keys() & {"namedScores", "gradingResult"}
    ):
        return None
    rows = sorted(shaped(list[_Row], listed), key=lambda row: (row.test_idx, row.prompt_idx or 0))
    tests, names = _tests_of_table(at(summary, "table", "body")), _variants(rows)
    samples = [
        _sample(row, row.test_case or tests.get(as_text(row.vars)) or {}, name)
        for row, name in zip(rows, names, strict=True)
    ]
    return Report(drop_unfit_names(samples))


def _tests_of_table(body: Any) -> dict[str, dict[str, Any]]:
    """Version 2 has descriptions only here. By their variables, where those tell them apart."""
    found: dict[str, dict[str, Any]] = {}
    for row in body if isinstance(body, list) else ():
        if isinstance(test := at(row, "test"), dict):
            key = as_text(test.get("vars"))
            found[key] = test if found.get(key, test) == test else {}
    return found


def _variants(rows: list[_Row]) -> list[str]:
    """Each row's provider, or prompt, or both: whatever differs."""
    columns = [
        (
            row.prompt_idx,
            brief(at(row.provider, "label") or at(row.provider, "id") or row.provider, 100),
            as_text(at(row.prompt, "label") or at(row.prompt, "display")),
        )
        for row in rows
    ]
    # A prompt that a function makes has another label in each row.
    firsts: dict[object, tuple[int | None, str, str]] = {}
    columns = [firsts.setdefault(column if column[0] is None else column[0], column) for column in columns]
    distinct = sorted(firsts.values(), key=lambda column: column[0] or 0)
    providers, prompts = ({column[part] for column in distinct} for part in (1, 2))
    names, seen = {}, Counter[str]()
    for column in distinct:
        parts = [column[1]] * (len(providers) > 1 or len(prompts) == 1) + [brief(column[2], 60)] * (
            len(prompts) > 1
        )
        seen[name := " / ".join(parts)] += 1
        names[column] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return [names[column] for column in columns]


def _sample(row: _Row, test: dict[str, Any], variant: str) -> Sample:
    given = test.get("vars") if isinstance(test.get("vars"), dict) else row.vars
    variables = {name: value for name, value in (given or {}).items() if not name.startswith("_")}
    asserted = (
        [one for one in test.get("assert") or () if isinstance(one, dict)]
        if isinstance(test.get("assert"), list)
        else []
    )
    output, error = at(row.response, "output"), as_text(row.error or at(row.response, "error"))
    findings, crash = by_name(_findings(row.grading_result)), None
    if error and not findings and (row.failure_reason == _ERROR or not row.grading_result):
        message = error.partition("\n    at ")[0]
        if not at(row.response, "error") and (output is not None or _IN_A_GRADER.search(error)):
            findings = {_name(one): Finding(error=message) for one in asserted or [{}]}
        else:
            crash = message
    for name, value in (row.named_scores or {}).items():
        findings.setdefault(name, values.of_tool(value))
    seconds = None if row.latency_ms is None or at(row.response, "cached") else row.latency_ms / 1000
    return Sample(
        id=test.get("description"),
        input=next(iter(variables.values())) if len(variables) == 1 else variables or at(row.prompt, "raw"),
        reference=next((one.get("value") for one in asserted if one.get("type") == "equals"), None),
        fields=did("" if output is None and not findings else output, crash, seconds, usage=[_usage(row)]),
        findings=findings,
        about=labels(test.get("metadata")),
        distinction=[[one.get("type"), one.get("value")] for one in asserted],
        variant=variant,
    )


def _findings(graded: _Graded | None) -> Iterator[tuple[str, Finding]]:
    parts, repeated = (graded.component_results or []) if graded else [], 0
    for part in parts or ([graded] if graded and graded.assertion else []):
        # The parts of a set or of a function's result follow it once more. Its own verdict covers them.
        assertion = part.assertion or at(part.metadata, "assertionSet") or {"type": "assert-set"}
        if not repeated:
            repeated, outer = len(part.component_results or ()), assertion
        else:
            repeated -= 1
            if not at(assertion, "metric") or _name(assertion) == _name(outer):
                continue
        reason = as_text(part.reason)
        if not part.passed and (at(part.metadata, "graderError") or _BROKEN.match(reason)):
            yield _name(assertion), Finding(error=reason.partition("\nStack Trace")[0] or "the grader failed")
        else:
            yield _name(assertion), values.decided(part.passed, part.score, reason)


def _name(assertion: Any) -> str:
    return as_text(at(assertion, "metric") or at(assertion, "type")).strip() or "assert"


def _usage(row: _Row) -> dict[str, Any]:
    """It writes 0 for what it does not know, and for an answer from its cache."""
    tokens, provider = at(row.response, "tokenUsage"), as_text(at(row.provider, "id"))
    counts = {"input_tokens": at(tokens, "prompt") or None, "output_tokens": at(tokens, "completion")}
    named = (
        {"model": re.sub(r":(chat|responses|completion|messages):", ":", provider)}
        if any(counts.values())
        else {}
    )
    return (counts if named else {}) | named | {"cost_usd": row.cost or at(row.response, "cost") or None}
