"""Whether a run may be released."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from evalshelf.contracts.compare import Comparison, Problem
from evalshelf.contracts.costs import Cost
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.gate import GateCheck
from evalshelf.contracts.runs import Run
from evalshelf.rules.common.wording import plural, points
from evalshelf.rules.compare import headline
from evalshelf.rules.scoring.names import spelling

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_CONDITION = re.compile(r"(?:(.+)\.)?([\w^@]+)\s*([<>]=?|[=!]=)\s*\$?(-?(?:\d+\.?\d*|\.\d+))\s*(%?)")
_NO_BASELINE = "There is no baseline. Name one with --compare-to, or approve one."
_OF_RUN = ("pass_rate", "cases", "trials", "agent_errors", "cost_usd")
_OF_COST = ("mean_cost_usd", "p50_latency_ms", "p95_latency_ms", "mean_tokens")
_OF_VERDICTS = ("pass_rate", "passes", "failures", "flaky")
_OF_NUMBERS = ("mean", "errors", "results", "cases")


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

    def check(self, run: Run, cost: Cost | None = None) -> GateCheck:
        """What cannot be measured fails: a misspelt name must not let a release through."""
        metrics = self._metrics(run, cost)
        if gap := self._gap(run, cost):
            passed, message = False, gap
        elif metrics is None:
            names = ", ".join(evaluator.name for evaluator in run.evaluators) or "none"
            passed, message = False, f"The run has no evaluator {self.evaluator!r}. It has: {names}."
        elif (value := metrics.get(self.metric)) is None:
            names = ", ".join(name for name, known in metrics.items() if known is not None)
            passed, message = False, f"The run has no {self.metric} here. It has: {names}."
            message = " ".join([message, *(unset.message for unset in run.unset if unset.threshold)])
        else:
            # A mean of scores carries rounding error, which must not tip it over its bound.
            passed, message = not _OPERATORS[self.op](round(value, 12), self.bound), f"It is {value:.6g}."
            message += f" The run has {run.coverage}." if run.coverage else ""
        return GateCheck(name=f"fail if {self.text}", passed=passed, message=message)

    def _gap(self, run: Run, cost: Cost | None) -> str | None:
        """Why a figure of cost or time cannot be trusted, if so."""
        if self.evaluator is not None or self.metric not in ("cost_usd", *_OF_COST):
            return None
        is_partial = run.cost_partial if self.metric == "cost_usd" else cost and self.metric in cost.partial
        value = _of_run(run, cost)[self.metric]
        if value is not None and not is_partial:
            return None
        lacking = "latency" if self.metric.endswith("_ms") else "tokens"
        why = f"{'Not every' if is_partial else 'No'} trial reports its {lacking}."
        if self.metric.endswith("_usd"):
            why = run.cost_note or "No trial reports its tokens or cost."
        return f"It is unknown. {why}" if value is None else f"It is partial: {value:.6g} so far. {why}"

    def _metrics(self, run: Run, cost: Cost | None) -> dict[str, float | None] | None:
        if self.evaluator is None:
            return _of_run(run, cost)
        evaluators = {evaluator.name: evaluator for evaluator in run.evaluators}
        if (evaluator := evaluators.get(spelling(self.evaluator, evaluators))) is None:
            return None
        by_k = {"pass^": evaluator.pass_hat_k, "pass@": evaluator.pass_at_k}
        # Without verdicts, no failures is no good news.
        known = _OF_NUMBERS if evaluator.name in run.unrated else _OF_VERDICTS + _OF_NUMBERS
        return {name: getattr(evaluator, name) for name in known} | {
            name + k: value for name, values in by_k.items() for k, value in values.items()
        }


def _of_run(run: Run, cost: Cost | None) -> dict[str, float | None]:
    of_cost = {name: getattr(cost, name, None) for name in _OF_COST}
    return {name: getattr(run, name) for name in _OF_RUN} | of_cost


@dataclass(frozen=True)
class Gate:
    # Whether the verdict counts, and with it the problems that need a baseline.
    on_verdict: bool = False
    conditions: Sequence[Condition] = ()
    max_regressions: int | None = None
    allow_problems: bool = False
    # Otherwise the comparison is with the approved baseline or, for information only, the run before.
    names_baseline: bool = False
    margin: float | None = None
    # Each as TAG or TAG=SHARE.
    must_pass: Sequence[str] = ()
    # The fields of a `Scaling` that are given.
    scaling: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_set(self) -> bool:
        """Whether anything can fail it."""
        return (
            bool(self.on_verdict or self.conditions or self.must_pass or self.margin)
            or self.max_regressions is not None
        )

    def trusts(self, comparison: Comparison) -> bool:
        """Against whichever run came before, a failed gate would pass on its second try."""
        return self.names_baseline or comparison.baseline_run.is_baseline

    def counts_verdict(self, comparison: Comparison) -> bool:
        return self.on_verdict or (self.margin is not None and self.trusts(comparison))

    def checks(
        self,
        run: Run,
        comparison: Comparison | None,
        problems: Sequence[Problem],
        must_pass: Sequence[GateCheck] = (),
        cost: Cost | None = None,
    ) -> list[GateCheck]:
        found = [*(condition.check(run, cost) for condition in self.conditions), *must_pass]
        if not (self.is_set or found):
            return []
        on_verdict = self.on_verdict
        if comparison and (on_verdict := self.counts_verdict(comparison)):
            passed = not comparison.fails_gate
            found.append(GateCheck(name="verdict", passed=passed, message=f"{comparison.summary}."))
        if self.margin:
            found.append(_within(self.margin, comparison if comparison and on_verdict else None))
        if self.max_regressions is not None:
            passed, message = False, _NO_BASELINE
            if comparison and self.trusts(comparison):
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
                    message="There are none." if on_verdict else "None that needs no baseline.",
                )
            ]
        return found


def _within(margin: float, comparison: Comparison | None) -> GateCheck:
    """Problems have checks of their own, which can be left out."""
    evaluators = comparison.evaluators if comparison else []
    outside = [evaluator for evaluator in evaluators if not evaluator.within_margin]
    passed = bool(evaluators) and not outside
    if passed:
        message = f"No worse by more than {points(margin)}."
    elif weakest := headline.weakest(outside):
        message = f"Could be {headline.up_to(weakest)} on {weakest.name}. {headline.would_tell(weakest)}"
    else:
        message = f"Not shown for {', '.join(e.name for e in outside) or 'any evaluator'}."
    name = f"within {points(margin)}"
    return GateCheck(name=name, passed=passed, message=message if comparison else _NO_BASELINE)
