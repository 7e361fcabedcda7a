"""Whether a run may be released."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from evalshelf.contracts.compare import Comparison, Problem
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.gate import GateCheck
from evalshelf.contracts.runs import Run
from evalshelf.rules.common.wording import plural

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_CONDITION = re.compile(r"(?:(.+)\.)?([\w^@]+)\s*([<>]=?|[=!]=)\s*(-?(?:\d+\.?\d*|\.\d+))\s*(%?)")
_OF_RUN = ("pass_rate", "cases", "trials", "agent_errors")
_OF_EVALUATOR = ("pass_rate", "mean", "passes", "failures", "errors", "flaky", "results", "cases")


@dataclass(frozen=True)
class Condition:
    text: str
    evaluator: str | None
    metric: str
    op: str
    bound: float

    @classmethod
    def read(cls, text: str) -> Self:
        if not (found := _CONDITION.fullmatch(text.strip())):
            raise Invalid(f"{text!r} is not a condition such as 'Correctness.pass_rate < 0.9'.")
        evaluator, metric, op, number, percent = found.groups()
        bound = round(float(number) / 100, 12) if percent else float(number)
        if metric.startswith(("pass_rate", "pass^", "pass@")) and bound > 1:
            raise Invalid(f"A rate is between 0 and 1. In {text!r}, write {number}% or {bound / 100:g}.")
        return cls(text.strip(), evaluator, metric, op, bound)

    def check(self, run: Run) -> GateCheck:
        """What cannot be measured fails: a misspelt name must not let a release through."""
        metrics = self._metrics(run)
        if metrics is None:
            names = ", ".join(evaluator.name for evaluator in run.evaluators) or "none"
            passed, message = False, f"The run has no evaluator {self.evaluator!r}. It has: {names}."
        elif (value := metrics.get(self.metric)) is None:
            names = ", ".join(name for name, known in metrics.items() if known is not None)
            passed, message = False, f"The run has no {self.metric} here. It has: {names}."
        else:
            # A mean of scores carries rounding error, which must not tip it over its bound.
            passed, message = not _OPERATORS[self.op](round(value, 12), self.bound), f"It is {value:.6g}."
        return GateCheck(name=f"fail if {self.text}", passed=passed, message=message)

    def _metrics(self, run: Run) -> dict[str, float | None] | None:
        if self.evaluator is None:
            return {name: getattr(run, name) for name in _OF_RUN}
        for evaluator in run.evaluators:
            if evaluator.name == self.evaluator:
                by_k = {"pass^": evaluator.pass_hat_k, "pass@": evaluator.pass_at_k}
                return {name: getattr(evaluator, name) for name in _OF_EVALUATOR} | {
                    name + k: value for name, values in by_k.items() for k, value in values.items()
                }
        return None


@dataclass(frozen=True)
class Gate:
    # Whether the verdict counts, and with it the problems that need a baseline.
    on_verdict: bool = False
    conditions: Sequence[Condition] = ()
    max_regressions: int | None = None
    allow_problems: bool = False
    # Otherwise the comparison is with the approved baseline or, for information only, the run before.
    names_baseline: bool = False

    def checks(self, run: Run, comparison: Comparison | None, problems: Sequence[Problem]) -> list[GateCheck]:
        if not (self.on_verdict or self.conditions or self.max_regressions is not None):
            return []
        found = [condition.check(run) for condition in self.conditions]
        if self.on_verdict and comparison:
            # A verdict of a later server, which this release does not know, lets nothing through.
            passed = comparison.verdict in ("better", "same", "unclear")
            found.append(GateCheck(name="verdict", passed=passed, message=f"{comparison.summary}."))
        if self.max_regressions is not None:
            passed, message = False, "There is no baseline. Name one with --compare-to, or approve one."
            # Against whichever run came before, a failed gate would pass on its second try.
            if comparison and (self.names_baseline or comparison.baseline_run.is_baseline):
                count = comparison.counts.regression
                passed, message = count <= self.max_regressions, f"{plural(count, 'case')} regressed."
            name = f"at most {plural(self.max_regressions, 'regression')}"
            found.append(GateCheck(name=name, passed=passed, message=message))
        if not self.allow_problems:
            found += [
                GateCheck(name=problem.kind, passed=False, message=problem.message) for problem in problems
            ] or [
                GateCheck(
                    name="problems",
                    passed=True,
                    message="There are none." if self.on_verdict else "None that needs no baseline.",
                )
            ]
        return found
