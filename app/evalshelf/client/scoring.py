"""Applies built-in checks and the user's own to an answer."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from evalshelf.client import user_code
from evalshelf.contracts.cases import Case
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.runs import ResultRow
from evalshelf.contracts.validation import clean, parse
from evalshelf.rules.common.wording import shorten
from evalshelf.rules.scoring import checks, findings
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.findings import Finding

_OFFERED = (
    *("output", "reference", "input", "tools_called", "expected_tools", "metadata", "case"),
    *("tool_calls", "expected_calls", "chat"),
)


class Check:
    def __init__(self, reference: str) -> None:
        self.name = reference
        self._function: Callable[..., Any] | None = None
        if reference in checks.BUILT_IN:
            return
        if ":" not in reference:
            raise Invalid(
                f"There is no check {reference!r}. Use {', '.join(checks.BUILT_IN)} or MODULE:FUNCTION."
            )
        self.name, self._function = reference.rpartition(":")[2], user_code.load(reference)
        self._wanted = _parameters(reference, self._function)

    async def apply(self, case: Case, answer: Answer, timeout: float) -> Finding:
        if self._function is None:
            return checks.BUILT_IN[self.name](case, answer)
        # Copies, so that a check cannot change what is recorded or what the next one sees.
        calls: dict[str, Any] = {
            "tool_calls": None if answer.calls is None else [asdict(call) for call in answer.calls],
            "expected_calls": [call.model_dump() for call in case.expected_calls],
        }
        offered = copy.deepcopy({**dict(case), **vars(answer), **calls, "case": case})
        try:
            function = partial(self._function, **{name: offered[name] for name in self._wanted})
            returned = await user_code.call(function, timeout)
        except user_code.Crash as crash:
            if isinstance(crash.__cause__, AssertionError):
                return findings.verdict(False, str(crash))
            return Finding(error=str(crash))
        return finding_of(returned)


def finding_of(returned: Any) -> Finding:
    """A truth value, a number, a label, or a dict with `score`, `label` and `explanation`."""
    said = dict(returned) if isinstance(returned, dict) else {"score": returned}
    score = said.get("score")
    # NumPy's numbers and truth values become Python's.
    score = said["score"] = (
        score.item() if getattr(score, "shape", None) == () and score is not None else score
    )
    if isinstance(score, bool):
        said |= {"score": float(score), "label": said.get("label") or findings.verdict(score).label}
    elif isinstance(score, str):
        said |= {"score": None, "label": score}
    texts = {key: clean(str(said[key])) for key in ("label", "explanation") if said.get(key) is not None}
    try:
        row = parse(ResultRow, {"case_id": "?", "name": "?", "score": said["score"], **texts})
    except Invalid:
        return Finding(
            error=f"{shorten(clean(repr(returned)), 80)} is not a score. Return True, False or a number."
        )
    return Finding(row.score, row.label and shorten(row.label, 255), row.explanation)


def _parameters(reference: str, function: Callable[..., Any]) -> list[str]:
    wanted = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            return list(_OFFERED)
        if parameter.name in _OFFERED:
            wanted.append(parameter.name)
        elif parameter.default is parameter.empty:
            raise Invalid(f"{reference} takes {parameter.name!r}. A check can take: {', '.join(_OFFERED)}.")
    return wanted
